"""The settings of a cloth, and their presets."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Fabric:
    """The material and solver settings of one cloth. The defaults are cotton."""

    stretch: float = 0.0
    """The percentage by which the top of a hanging metre lengthens along the threads."""
    shear: float = 6.0
    """The same percentage, along the diagonals of the quads."""
    bending: float = 0.3
    """The resistance to bending, from 0 to 1."""
    hold_shape: float = 0.0
    """The strength of the springs to the animated shape, from 0 to 1."""
    damping: float = 0.3
    drag: float = 1.0
    gravity: float = 1.0
    """A multiple of Earth's gravity."""
    friction: float = 0.3
    thickness: float = 0.5
    """The distance that is kept from colliders, in percent of the character's height."""
    body: str = "ALL"
    """Which of its character's colliders it collides with: ALL, LOWER or NONE."""
    self_collision: bool = False
    quality: int = 18
    """Substeps in a 24th of a second."""


MATERIAL = ("stretch", "shear", "bending", "damping", "drag", "friction")
"""The fields of `Fabric` that a preset sets."""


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
