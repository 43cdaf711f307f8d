"""One step of a drag, solved and set on the rig, and one tick of its physics."""

import bpy
import numpy as np
import rigs
import scenes
from common import fresh, seconds
from sakuga.jobs.puppet.session import Puppet
from sakuga.solvers.puppet.puppet_rig import PuppetJoint

STEPS = 40


def step(puppet):
    """A hand goes round an arc that is mostly out of the arm's reach, with both feet pinned."""
    joint = PuppetJoint(puppet.puppet_rig.roles["hand.L"])
    puppet.grab(joint)
    angles = np.linspace(0, 2, STEPS)
    path = np.column_stack([0.7 * np.cos(angles), -0.7 * np.sin(angles), 1.3 - 0.4 * angles])
    return seconds(lambda: [puppet.move(place) for place in path], 5) / STEPS


def run():
    fresh(1)
    rig = scenes.rig(rigs.body() + rigs.ponytail() + rigs.cape())
    yield f"puppet step, {len(rig.pose.bones)} bones", f"{step(Puppet(rig)) * 1e3:.1f} ms", "8 ms"

    fresh(1)
    bpy.ops.sakuga.mannequin_add()
    bpy.ops.sakuga.sway_setup()
    puppet = Puppet(bpy.context.object)
    puppet.start_physics(bpy.context.scene)
    tick = seconds(lambda: puppet.swing(1 / 60), 20)
    puppet.cancel()
    yield "puppet physics, one tick of the mannequin", f"{tick * 1e3:.1f} ms", ""
