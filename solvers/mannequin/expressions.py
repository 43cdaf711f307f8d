"""The shapes of the mannequin's eyes and mouth in each expression.

Lengths are millimetres as seen from the front, from the middle of the left eye or of the mouth.
"""

from dataclasses import dataclass

Heights = tuple[float, ...]


@dataclass(frozen=True)
class Eye:
    """Heights run from the nose outward."""

    upper_lid: Heights = (8, 17, 21, 18.5, 10.5)
    """Between the corners, as the next."""
    lower_lid: Heights = (-9, -16, -20, -16.5, -9.5)
    brow: Heights = (38, 42.5, 42.5, 36)
    iris_scale: float = 1

    @property
    def is_closed(self) -> bool:
        return self.lower_lid == self.upper_lid


@dataclass(frozen=True)
class Mouth:
    half_width: float = 11
    corners: float = 2.2
    """Their height. The next two are the heights of the middle of each lip."""
    upper_lip: float = -0.4
    lower_lip: float = -0.8
    roundness: float = 0
    """0 has pointed corners, and 1 is an ellipse."""
    teeth: float = 0.05
    """The share of the opening that they fill."""
    jaw_drop: float = 0


@dataclass(frozen=True)
class Expression:
    left: Eye = Eye()
    right: Eye = Eye()
    mouth: Mouth = Mouth()


def _closed(lid: Heights, brow: Heights) -> Eye:
    return Eye(lid, lid, brow)


_BLINK = _closed((-4, -8, -10.5, -8.5, -4.5), brow=(36, 40, 40, 34))
_HAPPY = _closed((1, 6.5, 10, 7, 1.5), brow=(38, 43, 43, 36))
_ANGRY = Eye((2.5, 8, 14, 16.5, 11), (-8, -14, -18, -15, -9), (17, 24, 32, 37), iris_scale=0.92)
_SAD = Eye((8, 16, 17, 12.5, 5.5), (-8, -15, -18, -15, -9), (37, 33, 29, 24))
_RELAXED = Eye((6, 13.5, 17, 14.5, 7.5), (-7, -11.5, -14, -12, -7.5), (37, 40, 39, 32))
_SURPRISED = Eye((9, 19, 23.5, 20.5, 11), brow=(42, 48, 48, 41), iris_scale=0.74)

PRESETS = {
    "blink": Expression(_BLINK, _BLINK),
    "blinkLeft": Expression(left=_BLINK),
    "blinkRight": Expression(right=_BLINK),
    "aa": Expression(mouth=Mouth(12, 2, 4.5, -12, roundness=0.8, teeth=0.16, jaw_drop=3)),
    "ih": Expression(mouth=Mouth(14, 2, 1.6, -4, roundness=0.4, teeth=0.62)),
    "ou": Expression(mouth=Mouth(4.5, -1, 2.8, -5, roundness=1, jaw_drop=0.5)),
    "ee": Expression(mouth=Mouth(13, 1.5, 2.6, -7, roundness=0.6, teeth=0.3, jaw_drop=1.5)),
    "oh": Expression(mouth=Mouth(7.5, -3, 5, -11, roundness=1, jaw_drop=2.5)),
    "happy": Expression(_HAPPY, _HAPPY, Mouth(15, 5, 2.8, -11, 0.5, teeth=0.16, jaw_drop=1.5)),
    "angry": Expression(_ANGRY, _ANGRY, Mouth(9, -3.2, 0.4, 0)),
    "sad": Expression(_SAD, _SAD, Mouth(7.5, -2.8, -0.4, -0.8)),
    "relaxed": Expression(_RELAXED, _RELAXED, Mouth(14, 4, -1.2, -1.6)),
    "surprised": Expression(_SURPRISED, _SURPRISED, Mouth(6.5, -3, 3.5, -9, 1, jaw_drop=2)),
}
"""By the names of VRM 1.0's presets."""
