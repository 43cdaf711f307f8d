"""Measures swaying parts on the skinned mesh: where they cross the body, their swing and buzz."""

import bpy
import measure
import numpy as np
from mathutils.bvhtree import BVHTree


def tree(points, triangles):
    return BVHTree.FromPolygons(points.tolist(), triangles.tolist(), all_triangles=True)


class Skin:
    """The visible meshes of a character as one, divided into the body and swaying parts.

    `parts` has the names of each part's bones. A triangle belongs to a part if those bones carry
    over half of each of its corners, and to the body if no swaying bone moves it.
    """

    def __init__(self, rig, parts):
        self.meshes = [
            obj
            for obj in rig.children_recursive
            if obj.type == "MESH" and obj.visible_get() and not obj.hide_render
        ]
        triangles, shares = [], []
        for obj in self.meshes:
            corners = np.array([each.vertices[:] for each in obj.data.loop_triangles])
            triangles.append(corners + sum(map(len, shares)))
            shares.append(_shares(obj, rig, parts.values()))
        triangles, shares = np.vstack(triangles), np.vstack(shares)
        self.body = triangles[(shares.sum(1)[triangles] < 0.01).all(1)]
        self.parts = {
            name: triangles[(share[triangles] > 0.5).all(1)]
            for name, share in zip(parts, shares.T, strict=True)
        }
        rig.data.pose_position = "REST"
        bpy.context.view_layer.update()
        self._at_rest = dict.fromkeys(parts, frozenset())
        self._at_rest = self.crossings()
        rig.data.pose_position = "POSE"
        bpy.context.view_layer.update()

    def points(self):
        return np.vstack([measure.vertices(obj) for obj in self.meshes])

    def crossings(self, points=None):
        """For each part, the pairs of its triangles and the body's that cross, but not at rest."""
        points = self.points() if points is None else points
        body = tree(points, self.body)
        return {
            name: set(tree(points, own).overlap(body)) - self._at_rest[name]
            for name, own in self.parts.items()
        }


def _shares(obj, rig, parts):
    """(vertices, parts), the fraction of each vertex's weight that each part's bones have."""
    names = [group.name for group in obj.vertex_groups] + [obj.parent_bone]
    weights = np.zeros((len(obj.data.vertices), len(names)))
    for vertex in obj.data.vertices:
        for each in vertex.groups:
            weights[vertex.index, each.group] = each.weight
    weights[:, -1] = obj.parent_type == "BONE"
    weights *= [name in rig.data.bones for name in names]
    shares = np.array([weights @ np.isin(names, list(bones)) for bones in parts])
    return (shares / weights.sum(1).clip(1e-9)).T


def swing(tips):
    """The mean distance of `tips` (frames, tips, 3) from their mean places."""
    return measure.norm(tips - tips.mean(0)).mean()


def buzz(tips, fps):
    """The share of the motion of `tips` (frames, tips, 3) that is above 8 Hz, by power."""
    power = (np.abs(np.fft.rfft(tips - tips.mean(0), axis=0)) ** 2).sum((1, 2))
    return power[np.fft.rfftfreq(len(tips), 1 / fps) > 8].sum() / power.sum()
