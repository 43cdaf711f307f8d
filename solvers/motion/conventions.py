"""What the common naming conventions call the parts of a body."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from .. import names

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
    "MMD in English": "waist neck head shoulder arm elbow wrist leg knee ankle toe",
    "Daz": "hip necklower head collar shldrbend forearmbend hand thighbend shin foot toe",
    "Poser": "hip neck head collar shldr forearm hand thigh shin foot toe",
    "Biped": "pelvis neck head clavicle upperarm forearm hand thigh calf foot toe",
    "BVH": "hips neck head collar shoulder elbow wrist hip knee ankle toe",
}
"""Each of `PARTS` in turn, without side, number, case or separators. Earlier rows win."""

FINGERS = {
    "thumb": ("thumb", "親指"),
    "index": ("index", "人指", "人差"),
    "middle": ("middle", "mid", "中指"),
    "ring": ("ring", "薬指"),
    "little": ("little", "pinky", "小指"),
}

_SIDES = (*names.LEFT, *names.RIGHT, "c", "")
_TABLES = [dict(zip(row.split(), PARTS, strict=True)) for row in CONVENTIONS.values()]
_STEMS = {stem: part for table in _TABLES for stem, part in table.items()}
_AGREED = {
    stem: part
    for stem, part in _STEMS.items()
    if all(table.get(stem, part) == part for table in _TABLES)
}

Reading = dict[tuple[str, int], list[int]]
"""The bones, parents first, that are named as each part on each side (1, -1 or 0)."""


def readings(bone_names: Sequence[str]) -> Iterator[Reading]:
    """The ways to read a rig's names: one for each convention and affix, plainest affix first.

    The affix is whatever surrounds a part's name, such as `mixamorig:` or `_Armature`. A body's
    bones share theirs, which sets them apart from twist bones and controls with no list of either.
    """
    families: dict[tuple[str, ...], list[tuple[int, str, int]]] = defaultdict(list)
    for bone, name in enumerate(bone_names):
        words = [word.strip("左右") for word in names.words(name)]
        words = [word for word in words if word not in _SIDES]
        for start, stop in combinations(range(len(words) + 1), 2):
            if (stem := "".join(words[start:stop])) in _STEMS:
                families[*words[:start], *words[stop:]].append((bone, stem, names.side(name)))

    for affix in sorted(families, key=len):
        for table in _TABLES:
            # Rigs mix conventions, so words that all agree on fill the gaps.
            yield _read(families[affix], _AGREED) | _read(families[affix], table)


def _read(family: list[tuple[int, str, int]], table: dict[str, str]) -> Reading:
    reading: Reading = defaultdict(list)
    for bone, stem, side in family:
        if stem in table:
            reading[table[stem], side].append(bone)
    return reading
