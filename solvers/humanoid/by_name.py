"""Recognises body parts from bone names, in the common naming conventions.

A *stem* is what a convention calls a part, such as `upleg`. The *affix* is the rest of the name,
apart from its side and number.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from ..rig import names
from ..rig.skeleton import Skeleton

SIDES = {"L": 1, "R": -1}
ARM, LEG = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
PARTS = ("hips", "neck", "head", "shoulder", *ARM, *LEG, "toe")

CONVENTIONS = {
    "Mixamo": "hips neck head shoulder arm forearm hand upleg leg foot toebase",
    "Unreal": "pelvis neck head clavicle upperarm lowerarm hand thigh calf foot ball",
    "Unity": "hips neck head shoulder upperarm lowerarm hand upperleg lowerleg foot toes",
    "VRoid": "hips neck head shoulder upperarm lowerarm hand upperleg lowerleg foot toebase",
    "Rigify": "hips neck head shoulder upperarm forearm hand thigh shin foot toe",
    "MMD": "腰 首 頭 肩 腕 ひじ 手首 足 ひざ 足首 つま先",
    "MMD in kanji": "腰 首 頭 肩 腕 肘 手首 足 膝 足首 爪先",
    "MMD, semi-standard": "腰 首 頭 肩 腕 ひじ 手首 足 ひざ 足首 足先ex",
    "MMD in English": "- neck head shoulder arm elbow wrist leg knee ankle toeex",
    "MMD Tools' English": "- neck head shoulder arm elbow wrist leg knee ankle legtipex",
    "Daz": "hip necklower head collar shldrbend forearmbend hand thighbend shin foot toe",
    "Poser": "hip neck head collar shldr forearm hand thigh shin foot toe",
    "Biped": "pelvis neck head clavicle upperarm forearm hand thigh calf foot toe",
    "BVH": "hips neck head collar shoulder elbow wrist hip knee ankle toe",
    "Second Life": "pelvis neck head collar shoulder elbow wrist hip knee ankle foot",
    "Acclaim": "- lowerneck head clavicle humerus radius hand femur tibia foot toes",
    "Character Creator": (
        "hip necktwist head clavicle upperarm forearm hand thigh calf foot toebase"
    ),
    "Auto-Rig Pro": (
        "- neck head shoulder armstretch forearmstretch hand thighstretch legstretch foot toes"
    ),
    "mocopi": "- neck head shoulder uparm lowarm hand upleg lowleg foot toes",
    "Romaji": "koshi kubi atama kata ude hiji tekubi ashi hiza ashikubi tsumasaki",
    "Romaji, Kunrei": "kosi kubi atama kata ude hizi tekubi asi hiza asikubi tumasaki",
    "Romaji by segment": "koshi kubi atama sakotsu jouwan zenwan te momo sune ashi tsumasaki",
    "Romaji, colloquial": "kosi kubi atama sakotu ninoude kote te futomomo sune asi tumasaki",
    "Japanese by segment": "腰 首 頭 鎖骨 上腕 前腕 手 太もも すね 足 つま先",
}
"""Each convention's stems in the order of `PARTS`, with `-` for none. Earlier rows win."""

FINGERS = {
    "thumb": ("thumb", "親指", "oyayubi", "oya"),
    "index": ("index", "人指", "人差", "hitosashiyubi", "hitosasiyubi", "hitosashi", "hito"),
    "middle": ("middle", "mid", "中指", "nakayubi", "naka"),
    "ring": ("ring", "薬指", "kusuriyubi", "kusuri", "kusu"),
    "little": ("little", "pinky", "小指", "koyubi", "ko"),
}
MITTEN = ("finger", "fingers", "yubi")
"""Keywords of a single chain that stands for all four fingers."""
PALM = ("palm", "carpal", "metacarpal")
TWIST = ("twist", "roll", "tw", "捩", "nejiri", "mojiri")
BACK = ("spine", "chest", "torso", "abdomen", "thorax", "lowerback", "upperback", "上半身")

_TABLES = [
    {stem: part for stem, part in zip(row.split(), PARTS, strict=True) if stem != "-"}
    for row in CONVENTIONS.values()
]
_STEMS = list(dict.fromkeys(stem for table in _TABLES for stem in table))
_MEANINGS = {
    stem: tuple(dict.fromkeys(table[stem] for table in _TABLES if stem in table)) for stem in _STEMS
}
"""Every part that a stem names in some convention, the usual one first."""
_USUAL = {stem: parts[0] for stem, parts in _MEANINGS.items()}
_FINGER_WORDS = tuple(word for row in FINGERS.values() for word in row)
_KNOWN = {*_STEMS, *_FINGER_WORDS, *MITTEN}
_SIDE_WORDS = (*names.LEFT, *names.RIGHT)
_NOT_BODY_WORDS = (*names.END, *names.CONTROL, *TWIST, *_FINGER_WORDS, *MITTEN)
_BODY_CHAINS = (("neck", "head"), ("shoulder", *ARM), (*LEG, "toe"))

Interpretation = dict[tuple[str, int], list[int]]
"""For each `(part, side)`, the bones named as it, parents first. The side is 1, -1 or 0."""


class NamedBone(NamedTuple):
    """A bone whose name contains a known stem."""

    bone: int
    stem: str
    side: int


Family = list[NamedBone]
"""The named bones that share an affix."""


class Naming:
    """The body parts that one skeleton's bone names suggest.

    Names are grouped by affix, such as `mixamorig:` or `_Armature`. A body's main bones share
    theirs, which sets them apart from twist bones, controls and ornaments. If the names mostly
    contradict the hierarchy, all are ignored.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        self.names = [_separate_side(name) for name in skeleton.names]
        self._families: dict[tuple[str, ...], Family] = defaultdict(list)
        for bone, name in enumerate(self.names):
            for affix, stem, side in _parse(name):
                self._families[affix].append(NamedBone(bone, stem, side))
        if not _names_fit_hierarchy(skeleton, self.names, list(self._families.values())):
            self.names, self._families = [""] * len(self.names), {}

    def has_word(self, bone: int, vocabulary: tuple[str, ...]) -> bool:
        return names.says(self.names[bone], vocabulary)

    def side(self, bone: int) -> int:
        return names.side(self.names[bone])

    def interpretations(self) -> Iterator[Interpretation]:
        """Yield one assignment of parts for each affix and convention, shortest affix first."""
        for affix in sorted(self._families, key=len):
            if not set(affix).isdisjoint(TWIST):
                continue
            family = self._families[affix]
            stems = {each.stem for each in family}
            tables = (tuple(row for row in table.items() if row[0] in stems) for table in _TABLES)
            for table in dict.fromkeys(tables if len(stems) > 1 else ()):
                # Rigs mix conventions, so the other words' usual meanings fill the gaps.
                others = {stem: _USUAL[stem] for stem in stems - dict(table).keys()}
                yield _interpret(family, others) | _interpret(family, dict(table))

    def bones(self, part: str) -> list[int]:
        """The bones that some convention names as this part, on either side, best first."""
        return self._candidates.get(part, [])

    def parts(self, bone: int) -> list[str]:
        """The parts that the bone's name may mean."""
        return [part for part in PARTS if bone in self.bones(part)]

    def is_ambiguous(self, bone: int) -> bool:
        """Whether conventions disagree about the name, as they do about `Shoulder` and `Leg`."""
        return len(self.parts(bone)) > 1

    @cached_property
    def _candidates(self) -> dict[str, list[int]]:
        """For each part, its possible bones. Families with the most different stems come first."""
        counts = Counter(word for name in self.names for word in set(names.words(name)))
        variety = {affix: len({each.stem for each in row}) for affix, row in self._families.items()}
        found: dict[str, list[int]] = defaultdict(list)
        for affix in sorted(self._families, key=lambda each: (-variety[each], len(each))):
            # A rare word in the affix rules out a body part, as in `HeadRibbon` and `Hand_IK`.
            rare = [word for word in affix if counts[word] <= len(self.names) / 2]
            if rare and (variety[affix] < 2 or names.says(" ".join(rare), _NOT_BODY_WORDS)):
                continue
            for bone, stem, side in sorted(self._families[affix], key=_in_table_order):
                for part in _MEANINGS[stem]:
                    if not (side and part in PARTS[:3]):
                        found[part].append(bone)
        return found


@lru_cache(maxsize=8192)
def finger_named(name: str) -> str:
    """The finger that a bone is named after, or "". `RingMid` belongs to the ring finger."""
    matches = [finger for finger, words in FINGERS.items() if names.says(name, words)]
    return min(matches, key="middle".__eq__, default="")


@lru_cache(maxsize=8192)
def _separate_side(name: str) -> str:
    """Split off a side that is joined to a known word, as in `lfemur`, `migiude` and `handr`."""
    for word in names.words(name):
        for side in _SIDE_WORDS if word not in _KNOWN and word.isascii() else ():
            for stem in (word.removeprefix(side), word.removesuffix(side)):
                if stem in _KNOWN:
                    return " ".join(f"{side} {stem}" if w == word else w for w in names.words(name))
    return name


@lru_cache(maxsize=8192)
def _parse(name: str) -> tuple[tuple[tuple[str, ...], str, int], ...]:
    """`(affix, stem, side)` for each stem in the name."""
    words = (word.strip("左右") for word in names.words(name))
    unsided = tuple(word for word in words if word not in (*_SIDE_WORDS, "c", "x", ""))
    return tuple((*each, names.side(name)) for each in names.split_affixes(unsided, _MEANINGS))


def _in_table_order(named: NamedBone) -> int:
    return _STEMS.index(named.stem)


def _interpret(family: Family, table: dict[str, str]) -> Interpretation:
    """Group a family's bones by part and side. `table` gives the part for each stem."""
    found: Interpretation = defaultdict(list)
    for bone, stem, side in family:
        if stem in table:
            found[table[stem], side].append(bone)
    return found


def _names_fit_hierarchy(skeleton: Skeleton, bone_names: list[str], families: list[Family]) -> bool:
    """Whether at least half of the parent-child relations that the names imply are true.

    Only the fingers and the best of the large families are counted, since a control rig has
    families whose bones are not parented to each other.
    """
    checks = [list(_ancestry_checks(skeleton, family)) for family in families]
    most = max(map(len, checks), default=0)
    best = max((row for row in checks if 2 * len(row) >= most), key=sum, default=[])
    if most >= 8 and all(best):
        return True
    fingers: dict[tuple[str, int], list[int]] = defaultdict(list)
    for bone, name in enumerate(bone_names):
        if finger := finger_named(name):
            fingers[finger, names.side(name)].append(bone)
    best += [
        any(skeleton.parents[bone] in bones for bone in bones)
        for (_, side), bones in fingers.items()
        if side and len(bones) > 1
    ]
    return len(best) < 3 or 2 * sum(best) >= len(best)


def _ancestry_checks(skeleton: Skeleton, family: Family) -> Iterator[bool]:
    """For each two consecutive parts of a body, whether the second descends from the first."""
    found = _interpret(family, _USUAL)
    for chain, side in product(_BODY_CHAINS, (0, 1, -1)):
        present = [found[part, side] for part in chain if (part, side) in found]
        for uppers, lowers in pairwise(present):
            yield any(not set(uppers).isdisjoint(skeleton.ancestors(lower)) for lower in lowers)
