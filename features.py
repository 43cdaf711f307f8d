"""The one list of Sakuga's features."""

from graphlib import TopologicalSorter
from typing import NamedTuple

from .jobs.cel.result import ToneMeshResult
from .jobs.cel.shadows import ShadowsResult
from .jobs.cloth.result import ClothResult
from .jobs.crowd.result import CrowdResult
from .jobs.expressions.blink import BlinkResult
from .jobs.foot_lock.result import FootLockResult
from .jobs.ik.body_goals import BodyGoalsResult
from .jobs.ik.result import IKResult
from .jobs.lines.instance_lines import InstanceLinesResult
from .jobs.lines.result import LinesResult
from .jobs.look_at.result import LookAtResult
from .jobs.physics.result import PhysicsResult
from .jobs.results.base import BakedResult
from .jobs.retarget.result import RetargetResult
from .jobs.retarget.spare import SpareClipResult
from .jobs.sequence.result import SequenceResult
from .jobs.sway.result import FlattenedSwayResult, SwayResult


class Feature(NamedTuple):
    name: str
    """The name of its modules in `properties`, `operators` and `panels`. It need not have all."""
    menu: str = ""
    """The label of its submenu. Without one, its operators are at the top of Sakuga's menu."""
    results: tuple[type[BakedResult], ...] = ()
    after: tuple[str, ...] = ()
    """The features whose results Update All bakes before this one's."""


FEATURES = (
    Feature("steps"),
    Feature("update"),
    Feature("character"),
    Feature("humanoid", "Humanoid"),
    Feature("retarget", "Retarget", (RetargetResult, SpareClipResult)),
    Feature("sequence", "Sequence", (SequenceResult,), after=("retarget",)),
    Feature("foot_lock", "Foot Lock", (FootLockResult,), after=("sequence",)),
    Feature("ik", "IK", (IKResult, BodyGoalsResult), after=("foot_lock",)),
    Feature("puppet", "Puppet"),
    Feature("look_at", "Look At", (LookAtResult,), after=("ik",)),
    Feature("expressions", "Expressions", (BlinkResult,), after=("look_at",)),
    Feature("sway", "Sway", (FlattenedSwayResult, SwayResult), after=("crowd",)),
    Feature("cloth", "Cloth", (ClothResult,), after=("sway",)),
    Feature("physics", "Physics", (PhysicsResult,), after=("expressions",)),
    Feature("world", "Colliders"),
    Feature("crowd_states", "Crowd States"),  # First, as the crowd's settings hold its lists.
    Feature("crowd", "Crowd", (CrowdResult,), after=("physics",)),
    Feature("lines", "Lines", (LinesResult, InstanceLinesResult), after=("cloth",)),
    Feature("cel", "Tones", (ToneMeshResult, ShadowsResult), after=("lines",)),
    Feature("face", "Face and Hair"),
    Feature("web", "Web Page"),
)
"""In the order of the sidebar and the menu."""


def result_kinds() -> list[type[BakedResult]]:
    """The result classes of all features, in the order in which Update All bakes them."""
    by_name = {feature.name: feature for feature in FEATURES}
    order = TopologicalSorter({each.name: each.after for each in FEATURES}).static_order()
    return [kind for name in order for kind in by_name[name].results]
