"""The masses, sizes and joint limits of the segments of a human body."""

from typing import NamedTuple


class BodySegment(NamedTuple):
    """A rigid segment of the body, and the joint to its parent. Angles are in degrees."""

    parent: str
    mass_fraction: float
    """Its fraction of the whole body's mass."""
    radius: float
    """Its radius if the rig has no collider on it, as a fraction of the character's height."""
    flex: tuple[float, float] = (0, 0)
    """The least and greatest flexion. Positive angles bend forward, or upward for a foot."""
    twist: float = 0
    sideways: float = 0
    middle: tuple[float, float, float] | None = None
    """Its direction in the middle of its range, as (outward, forward, up). None means as at rest.
    """


SEGMENTS = {
    "hips": BodySegment("", 0.16, 0.065),
    "spine": BodySegment("hips", 0.13, 0.06, (-15, 22), 12, 15),
    "chest": BodySegment("spine", 0.2, 0.065, (-12, 18), 15, 12),
    "head": BodySegment("chest", 0.08, 0.06, (-35, 45), 55, 30),
    "upper_arm": BodySegment("chest", 0.03, 0.027, (-75, 75), 60, 70, (0.8, 0.35, -0.45)),
    "forearm": BodySegment("upper_arm", 0.018, 0.022, (5, 135)),
    "hand": BodySegment("forearm", 0.008, 0.02, (-25, 25), 40, 45),
    "thigh": BodySegment("hips", 0.1, 0.043, (-48, 48), 30, 25, (0.2, 0.55, -0.82)),
    "shin": BodySegment("thigh", 0.045, 0.03, (-135, -8)),
    "foot": BodySegment("shin", 0.015, 0.024, (-40, 25), 15, 15),
}
"""Parents first. A joint that has no twist is a hinge."""
TORSO = ("hips", "spine", "chest", "head")
MAX_PARTS = 2 * len(SEGMENTS) - len(TORSO)
