"""The expressions that Sakuga knows, and the shape keys that make them in each convention."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

WINKS = ("blinkLeft", "blinkRight")
EYELIDS = ("blink", *WINKS, "smilingEyes")
VOWELS = ("aa", "ih", "ou", "ee", "oh")
EMOTIONS = ("happy", "angry", "sad", "relaxed", "surprised")
GAZE = ("lookLeft", "lookRight", "lookUp", "lookDown")
EXPRESSIONS = (*EYELIDS, *VOWELS, *EMOTIONS, *GAZE)
"""VRM 1.0's presets, and the eyes that are closed in a smile, which anime faces have apart."""

Recipe = Mapping[str, float]
"""Shape keys' names and weights. A face needs the first of them, and may lack the others."""


def _all(*names: str) -> Recipe:
    return dict.fromkeys(names, 1.0)


def _each(expressions: tuple[str, ...], *names: str) -> list[tuple[str, Recipe]]:
    """One shape key for each of the expressions. An empty or missing name is none."""
    pairs = zip(expressions, names, strict=False)
    return [(expression, _all(name)) for expression, name in pairs if name]


def _sides(name: str, weight: float = 1) -> dict[str, float]:
    return {f"{name}Left": weight, f"{name}Right": weight}


VRM_0 = {
    **{"blink": "blink", "blink_l": "blinkLeft", "blink_r": "blinkRight"},
    **dict(zip("aiueo", VOWELS, strict=True)),
    **{"joy": "happy", "angry": "angry", "sorrow": "sad", "fun": "relaxed"},
    **{name.lower(): name for name in GAZE},
}
"""The expression for each of VRM 0.x's presets."""

_VRM_1 = [(name, _all(name)) for name in EXPRESSIONS]
_VROID = [
    *_each(EYELIDS, "Fcl_EYE_Close", "Fcl_EYE_Close_L", "Fcl_EYE_Close_R", "Fcl_EYE_Joy"),
    *_each(EYELIDS, "", "Fcl_EYE_Joy_L", "Fcl_EYE_Joy_R"),
    *_each(VOWELS, "Fcl_MTH_A", "Fcl_MTH_I", "Fcl_MTH_U", "Fcl_MTH_E", "Fcl_MTH_O"),
    *_each(
        EMOTIONS,
        "Fcl_ALL_Joy",
        "Fcl_ALL_Angry",
        "Fcl_ALL_Sorrow",
        "Fcl_ALL_Fun",
        "Fcl_ALL_Surprised",
    ),
]
_MMD = [
    *_each(EYELIDS, "まばたき", "ウィンク", "ウィンク右", "笑い"),
    *_each(EYELIDS, "瞬き", "ウィンク2", "ウィンク2右", "はぅ"),
    *_each(EYELIDS, "なごみ", "ウィンク左", "ウィンク右2"),
    *_each(VOWELS, "あ", "い", "う", "え", "お"),
    *_each(VOWELS, "あ2", "い2", "う2", "え2", "お2"),
    ("aa", _all("ワ")),
    ("happy", _all("にこり", "笑い", "にやり")),
    ("angry", _all("怒り")),
    ("sad", _all("困る")),
    ("sad", _all("悲しい")),
    ("relaxed", _all("にこり", "にやり")),
    ("surprised", _all("びっくり")),
]
_VRCHAT = [
    *_each(EYELIDS, "vrc.blink", "vrc.blink_left", "vrc.blink_right"),
    *_each(VOWELS, "vrc.v_aa", "vrc.v_ih", "vrc.v_ou", "vrc.v_e", "vrc.v_oh"),
    *_each(VOWELS, "viseme_aa", "viseme_I", "viseme_U", "viseme_E", "viseme_O"),
    ("ee", _all("vrc.v_ee")),
]
_UNITY_CHAN = [
    *_each(EYELIDS, "EYE_DEF_C", "", "", "EYE_SMILE1"),
    *_each(VOWELS, "MTH_A", "MTH_I", "MTH_U", "MTH_E", "MTH_O"),
    *(
        (expression, _all(f"BLW_{name}", f"EYE_{name}", f"MTH_{name}"))
        for expression, name in (
            *zip(EMOTIONS, ("SMILE1", "ANG1", "CONF", "SMILE2", "SAP"), strict=True),
            ("angry", "ANG2"),
        )
    ),
]
_SD_UNITY_CHAN = [
    *_each(EYELIDS, "EYE_blk", "", "", "EYE_sml"),
    *(
        (expression, _all(f"BLW_{name}", f"EYE_{name}", f"MTH_{name}"))
        for expression, name in zip(EMOTIONS, ("sml", "ang", "sad", "rlx", "sup"), strict=True)
    ),
]
_ARKIT = [
    *_each(EYELIDS, "eyesClosed", "eyeBlinkLeft", "eyeBlinkRight"),
    ("aa", {"jawOpen": 0.7}),
    ("ih", {**_sides("mouthStretch", 0.5), "jawOpen": 0.1}),
    ("ou", {"mouthPucker": 0.9, "mouthFunnel": 0.2}),
    ("ee", {**_sides("mouthStretch", 0.4), "jawOpen": 0.35}),
    ("oh", {"mouthFunnel": 0.7, "jawOpen": 0.4}),
    ("happy", _sides("mouthSmile") | _sides("cheekSquint", 0.5)),
    ("angry", _sides("browDown") | _sides("noseSneer", 0.4)),
    ("sad", {**_sides("mouthFrown", 0.8), "browInnerUp": 0.8}),
    ("relaxed", _sides("mouthSmile", 0.5)),
    ("surprised", {**_sides("eyeWide"), **_sides("browOuterUp"), "browInnerUp": 1}),
    ("lookLeft", _all("eyeLookOutLeft", "eyeLookInRight")),
    ("lookRight", _all("eyeLookInLeft", "eyeLookOutRight")),
    ("lookUp", _sides("eyeLookUp")),
    ("lookDown", _sides("eyeLookDown")),
]
_PLAIN = [
    *_each(EYELIDS, "eye_blink", "wink_left", "wink_right", "blink_happy"),
    *_each(EYELIDS, "eye_close", "eye_close_left", "eye_close_right", "eye_smile"),
    *_each(EYELIDS, "eyes_close", "wink"),
    *_each(VOWELS, "ah", "ii", "uu", "eh", "oo"),
    *_each(VOWELS, "mouth_a", "mouth_i", "mouth_u", "mouth_e", "mouth_o"),
    *_each(EMOTIONS, "joy", "anger", "sorrow", "fun", "surprise"),
    *_each(EMOTIONS, "smile"),
    *_each(GAZE, "eyes_left", "eyes_right", "eyes_up", "eyes_down"),
]

RECIPES = (*_VRM_1, *_VROID, *_MMD, *_VRCHAT, *_UNITY_CHAN, *_SD_UNITY_CHAN, *_ARKIT, *_PLAIN)
"""(expression, recipe). Where a face has several for one expression, it shows the first."""
LETTERS = _each(VOWELS, "a", "i", "u", "e", "o")
"""Names that are vowels only among others of them."""
OPEN_MOUTHS = ({"mouthOpen": 1.0}, {"MTH_SAP": 0.8})
"""What stands in for "aa" on a face without vowels."""
STAND_INS: tuple[tuple[str, Recipe], ...] = (
    ("blink", _all(*WINKS)),
    ("blink", _all("smilingEyes")),
    ("smilingEyes", _all("blink")),
    ("ee", {"aa": 0.4, "ih": 0.6}),
    ("oh", {"aa": 0.5, "ou": 0.5}),
    ("ih", {"ee": 0.7}),
    ("ou", {"oh": 0.6}),
    *(
        (vowel, {"aa": share})
        for vowel, share in zip(VOWELS[1:], (0.3, 0.3, 0.5, 0.7), strict=True)
    ),
)
"""Mixes of other expressions, all of which it must have, for one that a face lacks."""

_PREFIX = re.compile(r"^.*(?=fcl_)|^(?!vrc\.).*\.(?=\D{3})(?!left$|right$)")


@lru_cache(maxsize=8192)
def simplified(name: str) -> str:
    """The name without an exporter's prefix, and without what its spellings differ in."""
    name = _PREFIX.sub("", unicodedata.normalize("NFKC", name).lower())
    name = re.sub(r"[\s_.\-]", "", name).replace("ウインク", "ウィンク")
    return re.sub("(l)eft$|(r)ight$", r"\1\2", name)
