"""The Random output of the Object Info shader node, which renderers hash from an object's name."""

from bpy.types import Object

_MASK = 0xFFFFFFFF
_SEED = 0xDEADBEEF + (2 << 2) + 13
_ROTATIONS = (14, 11, 25, 16, 4, 14, 24)


def of(obj: Object) -> float:
    """For an object that is not instanced. The hash is the last mixing of Jenkins's lookup3."""
    number = 0
    for byte in obj.name.encode():
        number = (number * 37 + byte) & _MASK
    changed, following, last = _SEED, (_SEED + number) & _MASK, _SEED
    for bits in _ROTATIONS:
        rotated = (last << bits | last >> 32 - bits) & _MASK
        changed, following, last = following, last, ((changed ^ last) - rotated) & _MASK
    return last / _MASK
