"""Converts a VRM's spring bones and colliders to swaying bones and colliders on a skeleton."""

import numpy as np

from ..math.arrays import Floats, length, mean_scale, transformed
from ..rig.skeleton import Skeleton
from ..vrm.springs import Springs
from .authored import AuthoredBone, AuthoredCollider, AuthoredPhysics, Spring


def physics(springs: Springs, skeleton: Skeleton) -> AuthoredPhysics:
    """Match nodes to bones by name. The skeleton may have been rotated and scaled since import."""
    index = {name: bone for bone, name in enumerate(skeleton.names)}
    bone_of = {node: index[name] for node, name in enumerate(springs.names) if name in index}
    if not bone_of:
        return AuthoredPhysics("VRM", {}, [])
    to_rig = _alignment(springs.positions[list(bone_of)], skeleton.heads[list(bone_of.values())])
    metre = float(mean_scale(to_rig))

    # A collider's node is often an empty of its own, under the bone that carries it.
    carrier_of = dict(bone_of)
    for node, parent in springs.parents.items():
        if parent in carrier_of:
            carrier_of.setdefault(node, carrier_of[parent])
    used = {key for joint in springs.joints for key in joint.collider_keys}
    kept = [each for each in springs.colliders if each.node in carrier_of and each.key in used]
    colliders = [
        AuthoredCollider(carrier_of[each.node], transformed(to_rig, each.ends), each.radius * metre)
        for each in kept
    ]
    bones = {
        bone_of[joint.node]: AuthoredBone(
            joint.radius * metre,
            frozenset(
                number for number, each in enumerate(kept) if each.key in joint.collider_keys
            ),
            Spring(joint.spring_name, joint.stiffness, joint.drag, joint.gravity),
        )
        for joint in springs.joints
        if joint.node in bone_of
    }
    return AuthoredPhysics("VRM", bones, colliders, metre=metre)


def _alignment(positions: Floats, heads: Floats) -> Floats:
    """The rotation, scale and translation that best take the nodes to their bones (Kabsch)."""
    source, target = positions - positions.mean(0), heads - heads.mean(0)
    covariance = target.T @ source
    # Bones in one line leave the roll open; the slight bias settles it as no roll.
    left, _, right = np.linalg.svd(
        covariance + np.eye(3) * (1e-6 * np.abs(covariance).max() + 1e-30)
    )
    matrix = np.eye(4)
    matrix[:3, :3] = (
        left @ right * (length(target).sum() / length(source).sum() if source.any() else 1)
    )
    matrix[:3, 3] = heads.mean(0) - matrix[:3, :3] @ positions.mean(0)
    return matrix
