"""Finds the bones that turn the eyes, by their names."""

from ..rig import names
from ..rig.skeleton import Skeleton

_EYE = ("eye", "eyeball", "eyes", "目", "眼", "目玉", "眼球")
_BESIDE = (
    *("lid", "lids", "brow", "lash", "lashes", "blink", "light", "highlight", "hi", "shine"),
    *("upper", "lower", "top", "bottom", "inner", "outer", "corner", "socket", "aim", "look"),
    *names.END,
    *names.CONTROL,
)


def find(skeleton: Skeleton, head: int) -> dict[str, int]:
    """The bone of the eye "L" and of the eye "R" below the head, of those that it has."""
    found: dict[str, int] = {}
    below = [bone for bone in skeleton.subtree(head)[1:] if _is_eye(skeleton.names[bone])]
    for bone in sorted(below, key=lambda each: (len(names.words(skeleton.names[each])), each)):
        if side := names.side(skeleton.names[bone]):
            found.setdefault("L" if side > 0 else "R", bone)
    return found


def _is_eye(name: str) -> bool:
    says_eye = any(word.strip("左右") in _EYE for word in names.words(name))
    return says_eye and not names.says(name, _BESIDE)
