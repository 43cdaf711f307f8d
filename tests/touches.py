"""Where a character's skinned meshes are against the floor and each other, as Blender has them."""

import bpy
import measure
import numpy as np
import scenes
from mathutils import Matrix, Vector, kdtree
from mathutils.bvhtree import BVHTree
from sakuga.jobs.retarget.result import RetargetResult
from sakuga.jobs.rig import humanoid
from sakuga.jobs.rig.rig_adapter import RigAdapter
from sakuga.solvers.progress import finish
from sakuga.solvers.sway import detect_by_name

LIMBS = [
    f"{part}.{side}"
    for part in ("thigh", "shin", "foot", "upper_arm", "forearm", "hand")
    for side in "LR"
]
BEARING = [
    "hips",
    "head",
    *(f"{part}.{side}" for part in ("shin", "foot", "hand") for side in "LR"),
]
"""What may carry a body's weight. The hips stand for the seat and the back."""
SINKING = 0.5
"""In heights a second. What still sinks faster passes through the floor, and carries no weight."""
IN_THE_WAY = ("head", "hips", "skirt", "thigh.L", "thigh.R")


class Body:
    """A rig's meshes, with each vertex named for the part that moves it most."""

    def __init__(self, rig):
        self.rig, adapter = rig, RigAdapter.of(rig)
        skeleton = adapter.skeleton
        roles = humanoid.roles(rig, skeleton)
        self.bones = {role: skeleton.names[bone] for role, bone in roles.items()}
        roots = {roles[each]: each for each in ("hips", "head", *LIMBS) if each in roles}
        kinds = detect_by_name.find(skeleton, skeleton.deforms)

        def part_of(name):
            bone = adapter.bone_for(name)
            if kinds.get(bone, "BUST") not in ("BUST", "ORNAMENT", "SHORT_HAIR"):
                return "skirt" if kinds[bone] == "SKIRT" else ""
            return next(
                (roots[each] for each in (bone, *skeleton.ancestors(bone)) if each in roots), ""
            )

        self.meshes, parts, triangles = [], [], []
        for obj in (each for each in bpy.context.scene.objects if _is_worn(each, rig)):
            for modifier in obj.modifiers:
                modifier.show_viewport &= modifier.type == "ARMATURE"
            triangles += [np.add(each.vertices, len(parts)) for each in obj.data.loop_triangles]
            named = [
                part_of(each.name) if each.name in rig.pose.bones else None
                for each in obj.vertex_groups
            ]
            for vertex in obj.data.vertices:
                weights = [
                    (each.weight, named[each.group])
                    for each in vertex.groups
                    if named[each.group] is not None
                ]
                parts.append(
                    part_of(obj.parent_bone)
                    if obj.parent_bone
                    else max(weights, default=(0, ""))[1]
                )
            self.meshes.append(obj)
        self.parts, self.triangles = np.array(parts, "U16"), np.array(triangles)
        if self.meshes:
            rig.data.pose_position = "REST"
            bpy.context.view_layer.update()
            heights = self.points()[:, 2]
            hip, knee = (measure.head(rig, self.bones[each])[2] for each in ("thigh.L", "shin.L"))
            # A cape or a robe without bones gives way to nothing, and carries no weight.
            self.parts[(self.parts == "hips") & (heights < (hip + knee) / 2)] = "skirt"
            self.is_firm = ~np.isin(self.parts, ("", "skirt"))
            self.height = np.ptp(heights[self.is_firm])
            rig.data.pose_position = "POSE"
            bpy.context.view_layer.update()

    def points(self):
        return np.concatenate([measure.vertices(each) for each in self.meshes])

    def lowest(self, points, part=None):
        """In heights."""
        chosen = self.is_firm if part is None else self.parts == part
        return points[chosen, 2].min(initial=np.inf) / self.height

    def rests_on(self, points, part):
        """A shin does only if the knee is down, as its mesh may reach to the heel."""
        is_down = (
            "shin" not in part or measure.head(self.rig, self.bones[part])[2] < 0.07 * self.height
        )
        return self.lowest(points, part) < 0.01 and is_down

    def gap(self, points, first, second):
        """In heights, between the vertices of two parts."""
        one, other = (points[self.parts == each] for each in (first, second))
        tree = kdtree.KDTree(len(other))
        for number, point in enumerate(other):
            tree.insert(point, number)
        tree.balance()
        return (
            min((tree.find(each)[2] for each in one[:: len(one) // 150 + 1]), default=np.inf)
            / self.height
        )

    def depth_of_hands(self, points):
        """In heights: how far a tenth of a hand is inside the head, torso, thighs or skirt."""
        found = [0]
        hands = [points[self.parts == f"hand.{side}"] for side in "LR"]
        for part in IN_THE_WAY:
            own = self.triangles[(self.parts[self.triangles] == part).sum(1) > 1]
            if not len(own):
                continue
            used, corners = np.unique(own, return_inverse=True)
            low, high = points[used].min(0), points[used].max(0)
            near = [
                each[:: len(each) // 30 + 1]
                for each in hands
                if ((each > low) & (each < high)).all(1).any()
            ]
            if near:
                tree = BVHTree.FromPolygons(points[used].tolist(), corners.reshape(-1, 3).tolist())
                found += [
                    np.percentile([_depth(tree, point) for point in each], 90) for each in near
                ]
        return max(found) / self.height

    def largest_steps(self, frames):
        """For each joint of the body, the most that it turns in a frame, in degrees."""
        bones = [
            self.rig.pose.bones[name] for role, name in self.bones.items() if "_" not in role[-4:]
        ]

        def turns():
            return [
                (
                    each.parent.matrix.inverted() @ each.matrix if each.parent else each.matrix
                ).to_quaternion()
                for each in bones
            ]

        own = measure.over(frames, turns)
        steps = 2 * np.arccos(np.abs((own[1:] * own[:-1]).sum(2)).clip(0, 1))
        return dict(zip((each.name for each in bones), np.degrees(steps.max(0)), strict=True))


_WAYS = [
    Vector((x, y, z)).normalized()
    for x in (-1, 0, 1)
    for y in (-1, 0, 1)
    for z in (-1, 0, 1)
    if x or y or z
]


def _depth(tree, point):
    """A point is inside if the surface is nearly all round it. A skirt is open at both ends."""
    misses = 0
    for way in _WAYS:
        if (misses := misses + (tree.ray_cast(point, way)[0] is None)) > 8:
            return 0
    return tree.find_nearest(point)[3]


def _is_worn(obj, rig):
    if obj.type != "MESH" or obj.hide_render or getattr(obj, "mmd_type", "NONE") != "NONE":
        return False
    skinned = any(each.find_armature() == rig and not each.parent_bone for each in rig.children)
    return (obj.find_armature() == rig and not obj.parent_bone) or (
        obj.parent == rig and obj.parent_bone and ("head" in obj.parent_bone.lower() or not skinned)
    )


SHAPES = {
    "own": {},
    "chibi": {
        "head": 2.2,
        "upper_arm.L": 0.85,
        "upper_arm.R": 0.85,
        "thigh.L": 0.7,
        "thigh.R": 0.7,
    },
    "broad": {"chest": 1.35, "head": 0.7, "upper_arm.L": 0.7, "upper_arm.R": 0.7},
}


def mannequin(shape="own"):
    """With some bones scaled in her rest pose, and standing on the floor."""
    bpy.ops.sakuga.mannequin_add()
    rig = bpy.context.object
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis = Matrix.Scale(SHAPES[shape].get(bone.name, 1), 4)
    meshes = [each for each in rig.children if each.type == "MESH"]
    sole = min(measure.vertices(each)[:, 2].min() for each in meshes)
    hips = rig.pose.bones["hips"]
    hips.location = hips.bone.matrix_local.to_3x3().inverted() @ Vector((0, 0, -sole))
    for obj, points in [(each, measure.vertices(each)) for each in meshes]:
        obj.shape_key_clear()
        obj.data.vertices.foreach_set("co", points.ravel())
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.armature_apply()
    bpy.ops.object.mode_set(mode="OBJECT")
    return Body(rig)


def retargeted(source, target, **options):
    """Retarget between two bodies, and return the frames."""
    scenes.select(target.rig)
    bpy.ops.sakuga.retarget(source=source.rig.name, fit_range=True, **options)
    return range(bpy.context.scene.frame_start, bpy.context.scene.frame_end + 1)


def judged(source, target, frames):
    """The worst of each on the frames, in heights: depth under the floor, hover of what rests on
    it in the source, depth of a hand in the body, the gap between hands that meet there, and the
    hover of only those parts that carry its weight."""
    found = np.zeros((len(frames), 5))
    for row, frame in zip(found, frames, strict=True):
        measure.at(frame)
        own = target.points()
        row[0], row[2] = -target.lowest(own), target.depth_of_hands(own)
        if source.meshes:
            other = source.points()
            resting = [
                each for each in BEARING if source.rests_on(other, each) and each in target.parts
            ]
            row[1] = max((target.lowest(own, each) for each in resting), default=0)
            measure.at(frame + 1)
            later, fps = source.points(), bpy.context.scene.render.fps
            carrying = [
                each
                for each in resting
                if "foot" in each
                or (source.lowest(other, each) - source.lowest(later, each)) * fps < SINKING
            ]
            row[4] = max((target.lowest(own, each) for each in carrying), default=0)
            if (
                "hand.L" in source.parts
                and "hand.L" in target.parts
                and source.gap(other, "hand.L", "hand.R") < 0.01
            ):
                row[3] = target.gap(own, "hand.L", "hand.R")
    return found


def stale(rig):
    return finish(RetargetResult(bpy.context.scene, rig, 0).stale_reason(thorough=True))
