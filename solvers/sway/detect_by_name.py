"""Finds the bones that should sway: by name, then by structure where names say nothing."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from ..math.arrays import Bools, dot, length
from ..rig import names
from ..rig.skeleton import Skeleton
from . import detect_by_shape
from .presets import KINDS, LONG

BODY = (
    *("hip", "hips", "pelvis", "spine", "chest", "torso", "neck", "head", "clavicle", "shoulder"),
    *("arm", "upperarm", "forearm", "lowerarm", "elbow", "wrist", "hand", "palm", "finger"),
    *("thumb", "index", "pinky", "leg", "upleg", "upperleg", "lowerleg", "thigh", "knee", "shin"),
    *("calf", "ankle", "foot", "heel", "toe", "toes", "wing", "breast", "bust", "ear", "weapon"),
    *("半身", "首", "頭", "肩", "腕", "ひじ", "手", "指", "足", "ひざ", "つま先", "胸"),
)
NEVER = (
    *names.CONTROL,
    *("twist", "eye", "eyes", "eyelid", "eyebrow", "eyelash", "collider", "捩", "眉", "睫", "まつ"),
)
FACE = (
    *("roll", "lid", "brow", "jaw", "chin", "tongue", "teeth", "lip", "lips", "mouth", "nose"),
    *("cheek", "forehead", "temple", "目", "舌", "あご", "歯"),
)
"""Never taken either, unless the name says what sways there, as `hair_cheek` does."""
BUST = ("breast", "breasts", "bust", "boob", "mune", "oppai", "chichi", "胸", "乳", "おっぱい")
ORNAMENT = ("accessory", "ornament", "chain", "pendant", "brooch", "飾", "アクセ")
HUB = ("root", "base", "parent", "親")
_JOINED = {
    "hair": "LONG_HAIR",
    "skirt": "SKIRT",
    "ribbon": "RIBBON",
    "sleeve": "SLEEVE",
    **dict.fromkeys(("ponytail", "twintail", "sidetail", "kami", "gami"), "LONG_HAIR"),
}
"""Words that are also found run together with another, as in `fronthair`."""


def find(skeleton: Skeleton, weighted: Bools) -> dict[int, str]:
    """The kind of each bone that should sway. `weighted` says which bones move any vertex."""
    spoken = _without_rig_name(skeleton.names)
    body = np.array([names.says(name, BODY) for name in spoken])
    never = np.array([names.says(name, NEVER) for name in spoken]) | ~skeleton.deforms
    named = [_kind(name, is_body) for name, is_body in zip(spoken, body, strict=True)]
    body &= [kind is None for kind in named]

    taken = np.array([kind is not None for kind in named])
    never |= ~taken & [names.says(name, FACE) for name in spoken]
    roots = detect_by_shape.chains(skeleton, known=body | never | taken)
    found: dict[int, str] = {}
    for bone, parent in enumerate(skeleton.parents):
        kind = found.get(int(parent)) if parent in found and not named[bone] else named[bone]
        kind = kind or roots.get(bone)
        if kind and not never[bone] and not body[skeleton.subtree(bone)].any():
            found[bone] = kind

    for bone in list(found):
        if is_end(skeleton, bone, weighted) or is_hub(skeleton, bone, found):
            del found[bone]
    for root in [bone for bone, kind in found.items() if kind == "LONG_HAIR"]:
        if skeleton.parents[root] not in found and not _is_long(skeleton, root):
            hair = [bone for bone in skeleton.subtree(root) if found.get(bone) == "LONG_HAIR"]
            found.update(dict.fromkeys(hair, "SHORT_HAIR"))
    return found


def classify(skeleton: Skeleton, bones: Collection[int], weighted: Bools) -> dict[int, str]:
    """The kind of each of those bones, which are known to sway. A chain is of one kind."""
    found, spoken = find(skeleton, weighted), _without_rig_name(skeleton.names)
    roots, kinds = chain_roots(skeleton, bones), {}
    for root in set(roots.values()):
        chain = [bone for bone in skeleton.subtree(root) if bone in roots]
        guesses = (found.get(bone) or _kind(spoken[bone], False) for bone in chain)
        kind = next(filter(None, guesses), None)
        is_ornament = names.says(spoken[root], ORNAMENT)
        if kind is None and names.says(spoken[root], BUST) and not is_ornament:
            kind = "BUST"
        is_long = _is_long(skeleton, root)
        if kind in ("LONG_HAIR", "SHORT_HAIR"):
            kind = "LONG_HAIR" if is_long else "SHORT_HAIR"
        kinds[root] = kind or ("RIBBON" if is_long else "ORNAMENT")
    return {bone: kinds[root] for bone, root in roots.items()}


def chain_roots(skeleton: Skeleton, bones: Collection[int]) -> dict[int, int]:
    """For each of the bones, the highest of them that it hangs from, which may be itself."""
    return {
        bone: min(each for each in (bone, *skeleton.ancestors(bone)) if each in bones)
        for bone in bones
    }


def reach(skeleton: Skeleton, bone: int) -> float:
    """How far from its head the bone and those below it extend."""
    return float(length(skeleton.tips[skeleton.subtree(bone)] - skeleton.heads[bone]).max())


def _is_long(skeleton: Skeleton, root: int) -> bool:
    """A chibi's fringe is a large part of her height, but it ends above her chin."""
    extent = reach(skeleton, root) / skeleton.size
    heads = (
        each for each in skeleton.ancestors(root) if names.says(skeleton.names[each], names.HEAD)
    )
    chin = min((skeleton.heads[each] @ skeleton.up for each in heads), default=np.inf)
    hangs = (skeleton.tips[skeleton.subtree(root)] @ skeleton.up).min() < chin
    return bool(extent >= (LONG if hangs else 3 * LONG))


def _without_rig_name(bones: tuple[str, ...]) -> list[str]:
    """Names without the words that the body's bones all share, as in `PonyGirl:Hips`."""
    of_body = [set(names.words(name)) for name in bones if names.says(name, BODY)]
    counts = Counter(word for words in of_body for word in words)
    shared = {word for word, count in counts.items() if count == len(of_body) > 3} - set(BODY)

    def stripped(name: str) -> str:
        words = list(names.words(name))
        for word in shared.intersection(words):
            words.remove(word)
        return " ".join(words)

    return [stripped(name) for name in bones]


def _kind(name: str, is_body: bool) -> str | None:
    for key, kind in KINDS.items():
        # `head_tail` is the end of the head.
        if names.says(name, kind.words) and not (key == "TAIL" and is_body):
            return key
    for word in names.words(name):
        for part, key in _JOINED.items():
            if (word.startswith(part) or word.endswith(part)) and not word.endswith("chair"):
                return key
    return None


def is_end(skeleton: Skeleton, bone: int, weighted: Bools) -> bool:
    """Whether the bone only marks where its parent ends."""
    if skeleton.children[bone] or weighted[bone]:
        return False
    parent = skeleton.parents[bone]
    return names.says(skeleton.names[bone], names.END) or (
        parent >= 0 and bool(weighted[parent]) and not skeleton.true_tails[bone]
    )


def is_hub(skeleton: Skeleton, bone: int, found: Collection[int]) -> bool:
    """Whether the bone only gathers chains, like a `skirt_root` in the middle of the hips."""
    below = skeleton.children[bone]
    if len(below) < 2 or skeleton.parents[bone] in found:
        return False
    spokes = skeleton.heads[below] - skeleton.heads[bone]
    spread = dot(spokes, spokes.mean(0)).min() <= 0.25 * dot(spokes, spokes).max()
    return bool(spread) or names.says(skeleton.names[bone], HUB)
