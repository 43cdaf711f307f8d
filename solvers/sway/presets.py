"""Spring settings, and a preset with keywords for each kind of chain, such as hair or a skirt."""

from dataclasses import dataclass, replace
from math import radians


@dataclass(frozen=True)
class SpringSettings:
    """How a group of chains moves. Pairs are the values at the root and at the tip."""

    stiffness: tuple[float, float] = (0.3, 0.12)
    """From 0 to 1. The spring's frequency grows with its square."""
    damping: tuple[float, float] = (0.32, 0.22)
    """The damping ratio: 1 is critical."""
    radius: tuple[float, float] = (0.8, 0.6)
    """In percent of the character's height."""
    gravity: float = 1.0
    """A multiple of the Earth's."""
    drag: float = 1.6
    """Air resistance, per second."""
    inertia: float = 0.85
    """The fraction of the root's translation that the chain reacts to."""
    top_speed: float = 4.0
    """The highest speed of the root that the chain reacts to, in metres a second."""
    angle_limit: float = radians(100)
    """How far a bone may swing from its animated direction, in radians."""
    friction: float = 0.1
    collides: str = "ALL"
    """ALL, NONE, or LOWER to ignore the colliders of the upper body."""
    keep_shape: bool = False
    """Whether the angle limit holds against colliders too."""


FACTORS = ("stiffness", "damping", "radius", "gravity", "angle_limit")
"""The settings for which each bone has its own multiplier."""


@dataclass(frozen=True)
class ChainPreset:
    """The default settings for one kind of chain, and the `words` that name it in a bone."""

    label: str
    spring_settings: SpringSettings
    words: tuple[str, ...] = ()
    linked: bool = False
    """Whether its chains are linked side by side into a sheet."""


_SKIRT = SpringSettings(
    stiffness=(0.42, 0.32),
    damping=(0.7, 0.6),
    radius=(0.7, 0.7),
    drag=0.8,
    inertia=0.55,
    top_speed=3.0,
    angle_limit=radians(115),
    friction=0.15,
    collides="LOWER",
)

# A name with keywords of two presets, such as `hair_ribbon`, gets the one listed first.
KINDS = {
    "RIBBON": ChainPreset(
        "Ribbon",
        SpringSettings(stiffness=(0.4, 0.2), damping=(0.35, 0.25), radius=(0.4, 0.4), drag=3.0),
        (
            *("ribbon", "ribbons", "ribon", "scarf", "muffler", "necktie", "tie", "sash"),
            *("tassel", "himo", "リボン", "マフラー", "ネクタイ", "紐"),
        ),
    ),
    "SLEEVE": ChainPreset(
        "Sleeve",
        replace(_SKIRT, stiffness=(0.35, 0.15), inertia=0.7, collides="ALL"),
        ("sleeve", "sleeves", "sode", "furisode", "袖", "そで"),
    ),
    "SKIRT": ChainPreset(
        "Skirt",
        _SKIRT,
        (
            *("skirt", "skirts", "dress", "hem", "apron", "coat", "coattail", "robe", "suso"),
            *("sukato", "sukaato", "hakama", "スカート", "裾", "袴", "エプロン", "コート"),
        ),
        linked=True,
    ),
    "CAPE": ChainPreset(
        "Cape",
        SpringSettings(stiffness=(0.25, 0.08), damping=(0.45, 0.35), radius=(0.8, 0.8), drag=2.5),
        ("cape", "cloak", "mantle", "mant", "manto", "マント", "ケープ"),
        linked=True,
    ),
    "LONG_HAIR": ChainPreset(
        "Long Hair",
        SpringSettings(),
        (
            *("hair", "hairs", "ponytail", "pony", "twintail", "twintails", "twin", "pigtail"),
            *("braid", "bang", "bangs", "fringe", "ahoge", "kami", "maegami", "yokogami"),
            *("ushirogami", "momiage", "osage", "髪", "毛", "ツインテ", "ポニテ", "ポニー"),
            *("もみあげ", "モミアゲ", "おさげ", "三つ編み", "ヘア", "縦ロール", "ドリル"),
        ),
    ),
    "SHORT_HAIR": ChainPreset(
        "Short Hair",
        SpringSettings(
            stiffness=(0.55, 0.45),
            damping=(0.35, 0.3),
            radius=(0.3, 0.3),
            angle_limit=radians(25),
            keep_shape=True,
        ),
    ),
    "TAIL": ChainPreset(
        "Tail",
        SpringSettings(
            stiffness=(0.6, 0.35), damping=(0.4, 0.3), radius=(1.5, 1.0), gravity=0.4, drag=0.5
        ),
        ("tail", "tails", "shippo", "sippo", "尻尾", "しっぽ", "シッポ", "尾"),
    ),
    # These two are never found by name: only the model's author, or the user, makes them sway.
    "BUST": ChainPreset(
        "Bust",
        SpringSettings(
            stiffness=(0.65, 0.65),
            damping=(0.35, 0.35),
            gravity=0.3,
            drag=0.2,
            inertia=0.5,
            angle_limit=radians(15),
            collides="NONE",
        ),
    ),
    "ORNAMENT": ChainPreset(
        "Ornament",
        SpringSettings(
            stiffness=(0.45, 0.3),
            damping=(0.4, 0.3),
            radius=(0.4, 0.4),
            angle_limit=radians(35),
            keep_shape=True,
        ),
    ),
    # These two are the forms that a ribbon takes if it is short, and a sleeve if it is on the arm.
    "BOW": ChainPreset(
        "Bow",
        SpringSettings(
            stiffness=(0.55, 0.42),
            damping=(0.4, 0.35),
            radius=(0.4, 0.4),
            angle_limit=radians(25),
            keep_shape=True,
        ),
    ),
    "CUFF": ChainPreset(
        "Cuff",
        SpringSettings(
            stiffness=(0.7, 0.7),
            damping=(0.8, 0.8),
            radius=(0.4, 0.4),
            inertia=0.4,
            angle_limit=radians(10),
            keep_shape=True,
        ),
    ),
}

LONG = 0.14
"""The fraction of the character's height from which hair counts as long."""
