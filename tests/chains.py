"""Chains as arrays, with targets that are known to be reachable, for trying IK solvers."""

from functools import cache

import numpy as np
from mathutils import Quaternion, Vector
from sakuga.solvers.ik import full_body
from sakuga.solvers.ik.effectors import Effector
from sakuga.solvers.ik.working_pose import WorkingPose
from sakuga.solvers.rig.skeleton import Motion, Skeleton

INF = np.inf
JOINTS = {
    "free": [[-INF] * 3, [INF] * 3, [0] * 3, [0] * 3],
    "cone": [[-0.7, -INF, -0.7], [0.7, INF, 0.7], [0, 1, 0], [0] * 3],
    "hinged": [[0, -INF, -INF], [2, INF, INF], [0, 1, 1], [0] * 3],
}
"""A cone of 40°, and a hinge that bends one way, by up to 115°."""


def straight(bones, joint, frames):
    """A chain of length 1 along Y. A hinged one has a free first joint, as a limb does."""
    rest = np.tile(np.eye(4), (bones, 1, 1))
    rest[:, 1, 3] = np.arange(bones) / bones
    limits = np.array(
        [JOINTS["free" if joint == "hinged" else joint], *[JOINTS[joint]] * (bones - 1)], float
    )
    flags = np.ones(bones, bool)
    names = tuple(f"b{number}" for number in range(bones))
    skeleton = Skeleton(
        names,
        np.arange(bones) - 1,
        rest,
        flags / bones,
        flags,
        flags,
        ("FULL",) * bones,
        np.eye(3)[2],
        limits,
    )
    still = np.tile(np.eye(4), (frames, bones, 1, 1))
    return Motion(skeleton, still[:, 0].copy(), still @ rest, still, np.ones((frames, bones, 3)))


@cache
def reachable(bones, joint, count, seed=0):
    """The tips of poses within the limits. A tenth are on the straight chain's own axis."""
    random, tips = np.random.default_rng(seed), []
    for number in range(count):
        tip, turn, on_axis = Vector(), Quaternion(), number % 10 == 0
        heading, size = random.uniform(0, 2 * np.pi), random.uniform(0, 1)
        for bone in range(bones):
            if joint == "cone" and on_axis:  # An arc that leans back by half its turn.
                half = min(0.7, 0.35 * (bones - 1)) * size
                turn @= Quaternion((1, 0, 0), 2 * half / (bones - 1) if bone else -half)
            elif joint == "hinged" and bone:
                turn @= Quaternion((1, 0, 0), random.uniform(0, 2) * (size if number % 2 else 1))
            else:
                heading = random.uniform(0, 2 * np.pi)
                most = 0.7 if joint == "cone" else np.pi * (size if bone and number % 2 else 1)
                turn @= Quaternion(
                    (np.cos(heading), 0, np.sin(heading)), most * random.uniform() ** 0.5
                )
            tip += turn @ Vector((0, 1 / bones, 0))
        on_line = on_axis and joint != "cone"
        tips.append((0, tip.length * random.choice((-1, 1)), 0) if on_line else tip)
    return np.array(tips, float)


def solved(solver, bones, joint, targets, motion=None, **more):
    """Each bone's matrix, (frames, bones, 4, 4), and the tip's distance from its target."""
    tip = np.array([0, 1 / bones, 0])
    aim = Effector(bones - 1, tip, targets, np.ones(len(targets)), list(range(bones)), **more)
    posing = WorkingPose(motion or straight(bones, joint, len(targets)), [aim.bone])
    full_body.reach(posing, [aim], solver, None)
    pose = np.stack([posing[bone] for bone in range(bones)], 1)
    return pose, np.linalg.norm(pose[:, -1, :3, :3] @ tip + pose[:, -1, :3, 3] - targets, axis=1)
