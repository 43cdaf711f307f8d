"""Retargeted, planted and IK motion, as results that can be made again."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import keys, objects, pose
from ...solvers.progress import Progress, Task
from ...solvers.timing import Shot
from .. import selection, shots
from ..feet import contacts, lock
from ..ik import goals, solve
from ..results import Seen
from ..retarget import bake as retarget
from ..retarget import clips
from ..runner import Job, Report
from . import prints, stacks
from .followers import OUT_OF_DATE, Follower
from .orders import Order
from .traces import Trace


@dataclass(frozen=True)
class _Recipe(ABC):
    """How one baked action was made."""

    scene: Scene
    rig: Object
    action: Action

    @property
    def record(self) -> Any:
        return properties.stored(self.action)

    @property
    def order(self) -> Order:
        return Order.read(self.record)

    @property
    def moved(self) -> frozenset[int]:
        """The bones that it keys."""
        return frozenset(held.bone for held in self.record.held if held.bone >= 0)

    @abstractmethod
    def is_possible(self) -> bool:
        """Once a source or target has been deleted, the action is final."""

    @abstractmethod
    def read(self, trace: Trace) -> None: ...

    @abstractmethod
    def bake(self) -> Job: ...

    def inputs(self, seen: Seen | None = None) -> str:
        trace = Trace({self.rig: self.record.source}, seen)
        trace.note(shots.fps(self.scene))
        trace.action(self.record.source)
        trace.bones(self.rig)
        trace.roles(self.rig)
        self.read(trace)
        return trace.fingerprint()

    def is_behind(self) -> bool:
        old = self.record.inputs
        return bool(old) and prints.differ(old, self.inputs(), self.is_edited)

    def is_edited(self) -> bool:
        return stacks.is_edited(self.rig, self.action)

    def is_open_to_redo(self) -> bool:
        return self.is_behind() and not self.is_edited()


class _Reaching(_Recipe):
    @property
    def request(self) -> solve.Request:
        given = self.order.arguments
        if not given:
            return solve.Request.stored(self.rig)
        chosen = [goals.Goal(**each) for each in given["goals"]]
        return solve.Request(chosen, given["free_hips"], given["stretch"])

    @property
    def guides(self) -> list[Object | None]:
        names = (name for goal in self.request.goals for name in (goal.target, goal.pole) if name)
        return [*map(_present, names)]

    def is_possible(self) -> bool:
        chosen = self.request.goals
        return bool(chosen) and all(goal.target for goal in chosen) and all(self.guides)

    def read(self, trace: Trace) -> None:
        trace.note(self.order.shot(shots.whole(self.scene)))
        trace.note(pose.limits(objects.pose_bones(self.rig)))
        if not self.order.arguments:
            trace.settings(properties.stored(self.rig).ik)
        trace.motion(self.rig, self.moved)
        for obj in self.guides:
            trace.motion(obj)

    def bake(self) -> Job:
        shot = self.order.shot(shots.whole(self.scene))
        return solve.bake(self.scene, self.rig, self.request, shot)


class _Planting(_Recipe):
    @property
    def ground(self) -> str:
        return self.order.arguments.get("ground", lock.stored_ground(self.rig))

    @property
    def shot(self) -> Shot:
        shot = self.order.shot(lock.usual_shot(self.scene, self.record.source))
        return shots.in_time(self.scene, shot) if self.order.arguments["in_time"] else shot

    def is_possible(self) -> bool:
        return not self.ground or bool(_present(self.ground))

    def read(self, trace: Trace) -> None:
        feet = properties.stored(self.rig).feet
        trace.note(self.shot, contacts.corrected(self.rig, self.record.source, self.shot))
        trace.settings(feet, but=("ground", "contacts", "found", "clip"))
        trace.pose(self.rig, self.moved)
        if self.ground or feet.use_floor:
            trace.motion(self.rig, self.moved)
            trace.thing(_present(self.ground))

    def bake(self) -> Job:
        return lock.bake(self.scene, self.rig, self.shot, self.ground)


class _Retargeting(_Recipe):
    """A file is read again when the timing changes, but is not watched."""

    @property
    def source(self) -> Object | None:
        return _present(self.order.arguments["source"])

    @property
    def clip(self) -> Action | None:
        return bpy.data.actions.get(self.order.arguments["clip"])

    @property
    def request(self) -> retarget.Request:
        step = self.order.step or shots.step(self.scene)
        return retarget.Request(**self.order.arguments["request"] | {"step": step})

    def is_possible(self) -> bool:
        given = self.order.arguments
        if given["is_file"]:
            return Path(given["source"]).is_file()
        return bool(self.source and (self.clip or given["clip"] == given["source"]))

    def read(self, trace: Trace) -> None:
        trace.note(self.request.step, self.scene.frame_start % self.request.step)
        pairs = properties.stored(self.rig).retarget.pairs
        trace.note(*((pair.name, pair.source) for pair in pairs if pair.corrected))
        if self.source:
            trace.bones(self.source)
            trace.roles(self.source)
            trace.action(self.clip)
            if not self.clip:  # It plays NLA strips.
                trace.motion(self.source)
            elif self.clip == keys.action_of(self.source):
                trace.pose(self.source)

    def bake(self) -> Job:
        return retarget.bake(self.scene, self.rig, self._read_clip(), self.request, self.source)

    def _read_clip(self) -> Task[list[clips.Clip]]:
        given = self.order.arguments
        if self.source:
            clip = None if self.clip == keys.action_of(self.source) else self.clip
            return (yield from clips.read(self.scene, self.source, [clip], self.request.source_fps))
        found = yield from clips.from_files(bpy.context, [Path(given["source"])])
        return [each for each in found if each.name == given["clip"]] or found[:1]


_RECIPES: dict[str, type[_Recipe]] = {
    "ik": _Reaching,
    "foot_lock": _Planting,
    "retarget": _Retargeting,
}
"""By the first word of a result's job."""


def _present(name: str) -> Object | None:
    obj = bpy.data.objects.get(name)
    return obj if selection.name_of(obj) else None


def _recipe(scene: Scene, rig: Object, action: Action) -> _Recipe | None:
    record = properties.stored(action)
    kind = _RECIPES.get(record.job.partition(":")[0])
    recipe = kind(scene, rig, action) if kind and record.order else None
    return recipe if recipe and recipe.is_possible() else None


def traced(scene: Scene, rig: Object, job: Job, seen: Seen | None = None) -> Job:
    """The job, after which the action that it has baked knows what it was made from.

    The keys that the job puts in `seen` are not read again, which would add up to a quarter
    to its time.
    """
    report = yield from job
    if (action := keys.action_of(rig)) and (recipe := _recipe(scene, rig, action)):
        recipe.record.inputs = recipe.inputs(seen)
    return report


class Motion(Follower):
    """All the results that a rig's action is stacked from."""

    label = "Motion"

    @property
    def receipt(self) -> Any:
        return properties.stored(stacks.of(self.owner)[0])

    def exists(self) -> bool:
        return self.owner.type == "ARMATURE" and bool(stacks.of(self.owner))

    def lag(self) -> Task[str]:
        for done, recipe in enumerate(recipes := self._recipes()):
            yield Progress("Checking results", done, len(recipes))
            if recipe.is_behind():
                return OUT_OF_DATE
        return ""

    def is_edited(self) -> bool:
        return not any(each.is_open_to_redo() for each in self._recipes())

    def redo(self) -> Job:
        """From the bottom up, since each is the input of the next."""
        objects.check_editable(self.owner)
        report = Report("")
        for depth in reversed(range(len(stacks.of(self.owner)))):
            action = stacks.of(self.owner)[depth]
            recipe = next((each for each in self._recipes() if each.action == action), None)
            if recipe and recipe.is_open_to_redo():
                with stacks.uncovered(self.owner, action):
                    report = yield from recipe.bake()
                if made := _recipe(self.scene, self.owner, stacks.of(self.owner)[depth]):
                    made.record.inputs = made.inputs()
        return report

    def _recipes(self) -> list[_Recipe]:
        """Down to the first that is final, beneath which nothing would show."""
        found = []
        for action in stacks.of(self.owner):
            if recipe := _recipe(self.scene, self.owner, action):
                found.append(recipe)
            elif properties.stored(action).job not in ("crowd", "physics"):
                break
        return found
