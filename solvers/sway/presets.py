"""The kinds of thing that sway: how each is named, and how each moves."""

from dataclasses import dataclass, replace
from math import radians


@dataclass(frozen=True)
class SpringSettings:
    """How a group moves. Pairs are the values at the root and at the tip."""

    stiffness: tuple[float, float] = (0.3, 0.12)
    damping: tuple[float, float] = (0.32, 0.22)
    radius: tuple[float, float] = (0.8, 0.6)
    """In percent of the character's height."""
    gravity: float = 1.0
    drag: float = 1.6
    inertia: float = 0.85
    top_speed: float = 4.0
    angle_limit: float = radians(100)
    friction: float = 0.1
    collides: str = "ALL"


FACTORS = ("stiffness", "damping", "radius", "gravity", "angle_limit")
"""The settings of which a bone may have its own multiple."""


@dataclass(frozen=True)
class ChainPreset:
    label: str
    spring_settings: SpringSettings
    words: tuple[str, ...] = ()
    linked: bool = False
    """Whether its chains are one sheet."""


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

# A name with words of two kinds, such as `hair_ribbon`, is of the first.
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
            stiffness=(0.55, 0.45), damping=(0.35, 0.3), radius=(0.3, 0.3), angle_limit=radians(35)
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
            stiffness=(0.45, 0.3), damping=(0.4, 0.3), radius=(0.4, 0.4), angle_limit=radians(70)
        ),
    ),
}

LONG = 0.14
"""Hair is long from this part of the character's height."""
