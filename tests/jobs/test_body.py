import bmesh
import bpy
import measure
import numpy as np
import pytest
import scenes
from mathutils import Vector
from mathutils.bvhtree import BVHTree

sakuga = bpy.ops.sakuga


def assert_one_closed_skin(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    assert not any(edge.is_boundary for edge in mesh.edges)
    assert mesh.calc_volume(signed=True) > 0
    reached, frontier = set(), [next(iter(mesh.verts))]
    while frontier:
        if (vertex := frontier.pop()) not in reached:
            reached.add(vertex)
            frontier += [edge.other_vert(vertex) for edge in vertex.link_edges]
    assert len(reached) == len(mesh.verts)
    totals = [sum(each.weight for each in vertex.groups) for vertex in obj.data.vertices]
    assert np.allclose(totals, 1, atol=1e-4)


def test_mannequin_body_is_one_closed_smooth_skin(mannequin):
    body = bpy.data.objects["Mannequin Body"]
    assert_one_closed_skin(body)
    mesh = bmesh.new()
    mesh.from_mesh(body.data)
    outer = [edge for edge in mesh.edges if 0.04 < abs(edge.verts[0].co.x) < 0.3]
    shoulder_to_hip = [edge for edge in outer if 0.8 < edge.verts[0].co.z < 1.3]
    assert max(edge.calc_face_angle() for edge in shoulder_to_hip) < np.radians(60)
    assert all(edge.is_manifold for edge in mesh.edges)


@pytest.mark.parametrize("height", [0.02, 1.7, 170])
def test_mannequin_stands_on_the_floor_at_its_height(height):
    sakuga.mannequin_add(height=height)
    rig = bpy.context.object
    heights = np.concatenate([measure.vertices(part)[:, 2] for part in rig.children])
    assert rig.type == "ARMATURE"
    assert (heights.min(), heights.max()) == pytest.approx((0, height), abs=0.01 * height)


@pytest.mark.parametrize(
    ("clip", "frames"), [("Idle", 72), ("Walk", 24), ("Run", 16), ("Kick", 36)]
)
def test_clips_move_repeat_and_keep_the_feet_on_top_of_the_floor(mannequin, clip, frames):
    scenes.play(mannequin, clip)
    body = bpy.data.objects["Mannequin Body"]
    shapes = measure.over(
        [*range(1, frames, 2), frames + 1, frames + 3], lambda: measure.vertices(body)
    )
    assert np.allclose(shapes[:2], shapes[-2:], atol=1e-4)
    assert np.ptp(shapes, axis=0).max() > 0.01
    assert abs(shapes[..., 2].min()) < 0.012


def test_kick_lifts_the_thigh_past_level(mannequin):
    scenes.play(mannequin, "Kick")
    thigh = measure.over(range(1, 37), lambda: mannequin.pose.bones["thigh.R"].vector.copy())
    assert 95 < measure.degrees(thigh, np.array([0, 0, -1])).max() < 115


@pytest.mark.parametrize(
    ("name", "inside"),
    [
        ("cmu_12_01_walk.bvh", ["Hips", "LeftLeg", "RightHand", "Head"]),
        ("fox.glb", ["b_Tail02_013", "b_Head_05"]),
        ("quaternius_dress.fbx", ["Foot.L", "Head"]),
        ("godette.vrm", ["lowerarm.l_Armature", "shin.r_Armature"]),
    ],
)
def test_body_from_bones_wraps_any_rig_and_follows_it(name, inside):
    rig = scenes.load(name)
    sakuga.body_from_bones()
    body = bpy.data.objects[f"{rig.name} Body"]
    assert_one_closed_skin(body)
    assert bpy.context.object == rig
    measure.at(15)
    faces = [face.vertices[:] for face in body.data.polygons]
    skin = BVHTree.FromPolygons(measure.vertices(body).tolist(), faces)
    for bone in inside:
        joint = Vector(measure.head(rig, bone))
        nearest, normal, _, _ = skin.find_nearest(joint)
        assert (joint - nearest).dot(normal) < 0, bone


def test_body_from_one_bone_and_from_none():
    scenes.rig([("Bone", (0, 0, 0), (0, 0, 1), None)])
    sakuga.body_from_bones()
    sakuga.body_from_bones()
    assert bpy.data.meshes.keys() == ["Rig Body"]
    assert_one_closed_skin(bpy.data.objects["Rig Body"])
    scenes.rig([], "Bare")
    with pytest.raises(RuntimeError, match="'Bare' has no bones"):
        sakuga.body_from_bones()
