"""All of a scene's results, in the order in which they depend on each other."""

from bpy.types import Scene

from ... import properties
from ...errors import SakugaError
from ...solvers.progress import Progress
from ..cel.update import Cut
from ..cloth.update import Cloth
from ..crowd.update import Crowd
from ..lines.update import Lines
from ..physics.update import Physics
from ..runner import Job, Report, counted
from ..sway.update import Sway
from .followers import Follower
from .motions import Motion

KINDS: tuple[type[Follower], ...] = (Motion, Physics, Crowd, Sway, Cloth, Lines, Cut)
MOST_ROUNDS = 3
"""A result may depend on a later one: a hand reaches for a prop, and a crowd carries hulls."""


def followers(scene: Scene) -> list[Follower]:
    own = [obj for obj in scene.objects if obj.is_editable and properties.is_readable(obj)]
    return [each for kind in KINDS for each in kind.among(scene, own)]


def update(scene: Scene) -> Job:
    """Make again what is out of date. One that fails is named, and stops no other."""
    done: set[tuple[str, str]] = set()
    problems: dict[tuple[str, str], str] = {}
    for _ in range(MOST_ROUNDS):
        redone = set()
        for each in followers(scene):
            # By name, since hulls and cut tones are replaced by new objects.
            if (key := (each.label, each.owner.name)) in problems:
                continue
            yield Progress("Checking results", 0, 1)
            try:
                problem = yield from each.problem()
                if problem and not each.is_edited():
                    yield from each.redo()
                    redone.add(key)
                    continue
            except SakugaError as error:
                problem = str(error)
            each.receipt.problem = problem
            if problem:
                problems[key] = f"{each.label} of '{each.owner.name}': {problem}"
        done |= redone
        if not redone:
            break
    text = f"Updated {counted(len(done), 'result')}" if done or problems else "All is up to date"
    return Report("; ".join([text, *[*problems.values()][:1]]), bool(problems))
