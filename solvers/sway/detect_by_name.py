"""Finds the bones that should sway: by name, and then by shape where the names do not tell.

The *kind* of a bone is the key of its preset, such as SKIRT.
"""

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
EXCLUDED = (
    *names.CONTROL,
    *("twist", "eye", "eyes", "eyelid", "eyebrow", "eyelash", "collider", "捩", "眉", "睫", "まつ"),
)
FACE = (
    *("roll", "lid", "brow", "jaw", "chin", "tongue", "teeth", "lip", "lips", "mouth", "nose"),
    *("cheek", "forehead", "temple", "目", "舌", "あご", "歯"),
)
"""Excluded too, unless the name also has a preset's keyword, as `hair_cheek` does."""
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
    """The kind of each bone that should sway. `weighted` marks the bones that move a vertex."""
    bare_names = names.strip_rig_name(skeleton.names, BODY)
    body = np.array([names.says(name, BODY) for name in bare_names])
    excluded = np.array([names.says(name, EXCLUDED) for name in bare_names]) | ~skeleton.deforms
    named = [_kind_by_name(name, is_body) for name, is_body in zip(bare_names, body, strict=True)]
    body &= [kind is None for kind in named]

    is_named = np.array([kind is not None for kind in named])
    excluded |= ~is_named & [names.says(name, FACE) for name in bare_names]
    roots = detect_by_shape.chains(skeleton, known=body | excluded | is_named)
    found: dict[int, str] = {}
    for bone, parent in enumerate(skeleton.parents):
        kind = found.get(int(parent)) if parent in found and not named[bone] else named[bone]
        kind = kind or roots.get(bone)
        if kind and not excluded[bone] and not body[skeleton.subtree(bone)].any():
            found[bone] = kind

    for bone in list(found):
        if is_end(skeleton, bone, weighted) or is_hub(skeleton, bone, found):
            del found[bone]
    for root in [bone for bone in found if skeleton.parents[bone] not in found]:
        chain = [bone for bone in skeleton.subtree(root) if found.get(bone) == found[root]]
        found.update(dict.fromkeys(chain, _by_length(skeleton, root, found[root])))
    return found


def classify(skeleton: Skeleton, bones: Collection[int], weighted: Bools) -> dict[int, str]:
    """The kind of each of `bones`, which are already known to sway. Each chain gets one kind."""
    found, bare_names = find(skeleton, weighted), names.strip_rig_name(skeleton.names, BODY)
    roots, kinds = chain_roots(skeleton, bones), {}
    for root in set(roots.values()):
        chain = [bone for bone in skeleton.subtree(root) if bone in roots]
        guesses = (found.get(bone) or _kind_by_name(bare_names[bone], False) for bone in chain)
        kind = next(filter(None, guesses), None)
        is_ornament = names.says(bare_names[root], ORNAMENT)
        if kind is None and names.says(bare_names[root], BUST) and not is_ornament:
            kind = "BUST"
        kind = kind or ("RIBBON" if _is_long(skeleton, root) else "ORNAMENT")
        kinds[root] = _by_length(skeleton, root, kind)
    return {bone: kinds[root] for bone, root in roots.items()}


def chain_roots(skeleton: Skeleton, bones: Collection[int]) -> dict[int, int]:
    """For each of `bones`, its highest ancestor among them, or else itself."""
    return {
        bone: min(each for each in (bone, *skeleton.ancestors(bone)) if each in bones)
        for bone in bones
    }


def reach(skeleton: Skeleton, bone: int) -> float:
    """The distance from the bone's head to the farthest tip among it and its descendants."""
    return float(length(skeleton.tips[skeleton.subtree(bone)] - skeleton.heads[bone]).max())


def _by_length(skeleton: Skeleton, root: int, kind: str) -> str:
    """The long or the short form of a kind that has both. A ribbon that stands out is a bow."""
    if kind in ("LONG_HAIR", "SHORT_HAIR"):
        return "LONG_HAIR" if _is_long(skeleton, root) else "SHORT_HAIR"
    if kind in ("RIBBON", "BOW"):
        drop = ((skeleton.heads[root] - skeleton.tips[skeleton.subtree(root)]) @ skeleton.up).max()
        extent = reach(skeleton, root)
        hangs = extent > LONG * skeleton.size and drop > 0.5 * extent
        return "RIBBON" if hangs or extent > 3 * LONG * skeleton.size else "BOW"
    return kind


def _is_long(skeleton: Skeleton, root: int) -> bool:
    """Whether a chain is long for the character. It must be longer if it ends above the chin.

    A chibi's fringe is a large part of her height, but should still move as short hair.
    """
    extent = reach(skeleton, root) / skeleton.size
    heads = (
        each for each in skeleton.ancestors(root) if names.says(skeleton.names[each], names.HEAD)
    )
    chin = min((skeleton.heads[each] @ skeleton.up for each in heads), default=np.inf)
    hangs = (skeleton.tips[skeleton.subtree(root)] @ skeleton.up).min() < chin
    return bool(extent >= (LONG if hangs else 3 * LONG))


def _kind_by_name(name: str, is_body: bool) -> str | None:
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
    """Whether the bone is an unweighted leaf that only marks where its parent ends."""
    if skeleton.children[bone] or weighted[bone]:
        return False
    parent = skeleton.parents[bone]
    return names.says(skeleton.names[bone], names.END) or (
        parent >= 0 and bool(weighted[parent]) and not skeleton.true_tails[bone]
    )


def is_hub(skeleton: Skeleton, bone: int, found: Collection[int]) -> bool:
    """Whether the bone only groups several chains, like a `skirt_root` between the hips."""
    below = skeleton.children[bone]
    if len(below) < 2 or skeleton.parents[bone] in found:
        return False
    spokes = skeleton.heads[below] - skeleton.heads[bone]
    # A second layer that starts at the bone's own head does not make it a hub.
    spokes = spokes[length(spokes) >= 0.05 * length(spokes).max()]
    spread = dot(spokes, spokes.mean(0)).min() <= 0.25 * dot(spokes, spokes).max()
    return bool(spread) or names.says(skeleton.names[bone], HUB)
