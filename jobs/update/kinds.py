"""All of a scene's results, in the order in which they depend on each other."""

from bpy.types import Object, Scene

from ... import properties
from ..cel.result import ToneMeshResult
from ..cloth.result import ClothResult
from ..crowd.result import CrowdResult
from ..foot_lock.result import FootLockResult
from ..ik.body_goals import BodyGoalsResult
from ..ik.result import IKResult
from ..lines.result import LinesResult
from ..physics.result import PhysicsResult
from ..results.action_step import ActionStep
from ..results.base import BakedResult
from ..retarget import spare
from ..retarget.result import RetargetResult
from ..sway.result import FlattenedSwayResult, SwayResult

STEPS: tuple[type[ActionStep], ...] = (
    RetargetResult,
    FootLockResult,
    IKResult,
    FlattenedSwayResult,
)
"""A rig's actions are built on each other in any order."""
LATER: tuple[type[BakedResult], ...] = (
    BodyGoalsResult,
    PhysicsResult,
    CrowdResult,
    SwayResult,
    ClothResult,
    LinesResult,
    ToneMeshResult,
)


def results(scene: Scene, thorough: bool = False) -> list[BakedResult]:
    """With `thorough`, also all the retargeted clips that are not played now."""
    owners = [obj for obj in scene.objects if _may_own_results(obj)]
    steps = (each for kind in STEPS for each in kind.find(scene, owners))
    spare_clips = spare.find(scene, owners, thorough)
    later = (each for kind in LATER for each in kind.find(scene, owners))
    return [*sorted(steps, key=lambda step: step.level), *spare_clips, *later]


def _may_own_results(obj: Object) -> bool:
    """Most objects have never been set up, and are passed over at the first test."""
    version = properties.stored(obj).version
    is_set_up = version or obj.type == "ARMATURE"
    return bool(is_set_up and version <= properties.FORMAT_VERSION and obj.is_editable)
