"""Measures swaying parts on the skinned mesh: where they cross the body, their swing and buzz."""

from collections import defaultdict

import bpy
import measure
import numpy as np
from mathutils.bvhtree import BVHTree

SEAM = 0.02
"""How far a seam extends from the triangles that cross at rest, as a fraction of the height."""


def tree(points, triangles):
    used, corners = np.unique(triangles, return_inverse=True)
    faces = corners.reshape(-1, 3).tolist()
    return BVHTree.FromPolygons(points[used].tolist(), faces, all_triangles=True)


def swaying_parts(rig):
    """The names of the bones of each kind of sway group, with all the bones below them."""
    kinds = {group.uid: group.name.rstrip(" 0123456789") for group in rig.sakuga.sway.groups}
    parts = defaultdict(set)
    for bone in rig.pose.bones:
        above = (kinds.get(each.sakuga.group) for each in (bone, *bone.parent_recursive))
        if kind := next(filter(None, above), None):
            parts[kind].add(bone.name)
    return dict(parts)


class Skin:
    """The visible meshes of a character as one, divided into "Body" and the swaying `parts`.

    A triangle belongs to a part if its bones carry over half of each corner, and to the body if no
    swaying bone moves it. "Body without arms" leaves out what the `arms` bones carry.
    """

    def __init__(self, rig, parts, arms=()):
        self._rig, self._bones = rig, parts
        shown = (obj for obj in rig.children_recursive if obj.visible_get() and not obj.hide_render)
        self._meshes = [obj for obj in shown if obj.type == "MESH"]
        triangles, weights = [], []
        for obj in self._meshes:
            corners = np.array([each.vertices[:] for each in obj.data.loop_triangles])
            triangles.append(corners + sum(map(len, weights)))
            weights.append(_weights(obj, rig.data.bones.keys()))
        triangles, self._weights = np.vstack(triangles), np.vstack(weights)

        def share(bones):
            return (self._weights @ np.isin(rig.data.bones.keys(), list(bones)))[triangles]

        is_body = (share(set().union(*parts.values())) < 0.01).all(1)
        chosen = {name: (share(bones) > 0.5).all(1) for name, bones in parts.items()}
        chosen |= {"Body": is_body, "Body without arms": is_body & (share(arms) < 0.5).all(1)}
        self.triangles = {name: triangles[mask] for name, mask in chosen.items() if mask.any()}
        rig.data.pose_position = "REST"
        bpy.context.view_layer.update()
        self._rest, self._seams = self.points(), {}
        rig.data.pose_position = "POSE"
        bpy.context.view_layer.update()

    def points(self):
        return np.vstack([measure.vertices(obj) for obj in self._meshes])

    def cross(self, pairs):
        """For each pair of names, whether the two cross in the present pose.

        Returns (pairs, 2). The first column leaves out the pairs of triangles that cross at rest.
        The second also leaves out the seams around those, such as where a lock enters the scalp:
        there, the least movement makes new pairs cross.
        """
        points = self.points()
        trees = {name: tree(points, self.triangles[name]) for name in set().union(*pairs)}
        found = []
        for first, second in pairs:
            at_rest, in_first, in_second = self._seam(first, second)
            new = set(trees[first].overlap(trees[second])) - at_rest
            found.append((bool(new), any(not (in_first[a] and in_second[b]) for a, b in new)))
        return np.array(found)

    def _seam(self, first, second):
        """The pairs that cross at rest, and which triangles of each part are near those."""
        if (first, second) not in self._seams:
            both = self.triangles[first], self.triangles[second]
            pairs = tree(self._rest, both[0]).overlap(tree(self._rest, both[1]))
            near = np.zeros(len(self._rest), bool)
            if pairs:
                crossing = [own[rows] for own, rows in zip(both, np.transpose(pairs), strict=True)]
                nearest = tree(self._rest, np.vstack(crossing)).find_nearest
                reach = SEAM * np.ptp(self._rest[:, 2])
                near[:] = [nearest(each, reach)[0] is not None for each in self._rest.tolist()]
            self._seams[first, second] = set(pairs), *(near[own].any(1) for own in both)
        return self._seams[first, second]

    def tips(self, part):
        """A function that gives the far ends (tips, 3) of a part's chains in the present pose.

        Each is where it would be if the bone that its chain hangs from were at rest.
        """
        rig, own, found = self._rig, self._bones[part], []
        carried = dict(zip(rig.data.bones.keys(), self._weights.T > 0.5, strict=True))
        to_rig = np.array(rig.matrix_world.inverted())
        rest = np.c_[self._rest, np.ones(len(self._rest))] @ to_rig.T
        for bone in (rig.pose.bones[name] for name in sorted(own) if carried[name].any()):
            if not any(carried[each.name].any() for each in bone.children_recursive):
                local = rest[carried[bone.name]] @ np.array(bone.bone.matrix_local.inverted()).T
                base = next(each for each in bone.parent_recursive if each.name not in own)
                found.append((base, bone, local[measure.norm(local).argmax()]))
        size = rig.matrix_world.median_scale
        return lambda: [
            size * (np.array(base.matrix.inverted() @ bone.matrix) @ tip)[:3]
            for base, bone, tip in found
        ]


def _weights(obj, bones):
    """(vertices, bones), with rows that sum to 1."""
    columns = {
        group.index: bones.index(group.name) for group in obj.vertex_groups if group.name in bones
    }
    weights = np.zeros((len(obj.data.vertices), len(bones)), np.float32)
    for vertex in obj.data.vertices:
        for each in vertex.groups:
            if each.group in columns:
                weights[vertex.index, columns[each.group]] = each.weight
    if obj.parent_type == "BONE":
        weights[:] = np.array(bones) == obj.parent_bone
    return weights / weights.sum(1, keepdims=True).clip(1e-9)


def swing(tips):
    """The mean distance of `tips` (frames, tips, 3) from their mean places."""
    return measure.norm(tips - tips.mean(0)).mean()


def buzz(tips, fps):
    """The share of the motion of `tips` (frames, tips, 3) that is above 8 Hz, by power."""
    window = np.hanning(len(tips))[:, None, None]
    power = (np.abs(np.fft.rfft((tips - tips.mean(0)) * window, axis=0)) ** 2).sum((1, 2))
    return power[np.fft.rfftfreq(len(tips), 1 / fps) > 8].sum() / power.sum()
