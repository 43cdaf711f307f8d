"""What a cloth is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fabric:
    """The defaults are cotton."""

    stretch: float = 0.0
    """In percent: how much the top of a hanging metre lengthens along the threads."""
    shear: float = 6.0
    """The same, across the threads."""
    bending: float = 0.3
    hold_shape: float = 0.0
    damping: float = 0.3
    drag: float = 1.0
    gravity: float = 1.0
    friction: float = 0.3
    thickness: float = 0.5
    """In percent of the character's height."""
    body: str = "ALL"
    """Which of its wearer's colliders it meets: ALL, LOWER or NONE."""
    self_collision: bool = False
    quality: int = 18
    """Substeps in a 24th of a second."""


MATERIAL = ("stretch", "shear", "bending", "damping", "drag", "friction")
"""The settings that a preset gives."""


@dataclass(frozen=True)
class FabricPreset:
    label: str
    description: str
    fabric: Fabric


PRESETS = {
    "SILK": FabricPreset(
        "Silk",
        "Light and slippery, with fine folds",
        Fabric(shear=30, bending=0.05, damping=0.15, drag=2.5, friction=0.1),
    ),
    "COTTON": FabricPreset("Cotton", "Everyday clothes", Fabric()),
    "LEATHER": FabricPreset(
        "Leather",
        "Heavy and stiff, with few folds",
        Fabric(shear=0, bending=0.9, damping=0.6, drag=0.3, friction=0.6),
    ),
    "FLAG": FabricPreset(
        "Flag",
        "Catches the wind, and keeps rippling",
        Fabric(shear=2, bending=0.4, damping=0.03, drag=5, friction=0.2),
    ),
}
