import bmesh
import bpy
import control_rigs
import measure
import numpy as np
import pytest
import scenes
import walkers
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


@pytest.mark.slow
@pytest.mark.parametrize("height", [0.02, 1.7, 170])
def test_mannequin_stands_on_the_floor_at_its_height(height):
    sakuga.mannequin_add(height=height)
    rig = bpy.context.object
    heights = np.concatenate([measure.vertices(part)[:, 2] for part in rig.children])
    assert rig.type == "ARMATURE"
    assert (heights.min(), heights.max()) == pytest.approx((0, height), abs=0.01 * height)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clip", "frames"),
    [
        ("Idle", 72),
        ("Walk", 24),
        ("Run", 16),
        ("Kick", 36),
        ("Wave", 60),
        ("Jump", 36),
        ("Bow", 60),
        ("Guard", 18),
        ("Attack", 24),
        ("Attack Overhead", 30),
        ("Hit", 18),
        ("Cheer", 24),
        ("Sit Cheer", 24),
    ],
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


@pytest.mark.slow
@pytest.mark.parametrize(
    ("clip", "speed"), [("Idle", 0), ("Walk", 1), ("Run", 3), ("Wave", 0), ("Jump", 0), ("Bow", 0)]
)
def test_a_foot_on_the_floor_does_not_slide(mannequin, clip, speed):
    scenes.play(walkers.bare(mannequin), clip)
    balls = measure.over(range(1, 62), lambda: measure.head(mannequin, "toe.L"))
    down = balls[:, 2] < mannequin.data.bones["toe.L"].head_local.z + 1e-4
    steps = np.diff(balls, axis=0)[down[1:] & down[:-1]]
    assert len(steps) > 10
    assert np.allclose(steps, (0, speed / 24, 0), atol=0.001)


def test_the_jump_falls_as_gravity_would_have_it(mannequin):
    scenes.play(mannequin, "Jump")
    heights = measure.over(range(14, 24), lambda: measure.head(mannequin, "hips")[2])
    assert np.diff(heights, 2) * 24**2 == pytest.approx(-9.81, rel=0.02)


def test_every_feature_but_the_eyeballs_lies_just_outside_the_skin_and_all_face_out(mannequin):
    face = bpy.data.objects["Mannequin Face"].data
    skin = [each for each in face.polygons if "Skin" in face.materials[each.material_index].name]
    head = BVHTree.FromPolygons(
        [each.co for each in face.vertices], [each.vertices for each in skin]
    )
    features = [each for each in face.polygons[len(skin) :] if each.area > 1e-8]
    assert len(features) > 500
    for feature in features:
        nearest, normal, _, _ = head.find_nearest(feature.center)
        material = face.materials[feature.material_index].name
        is_in_socket = "Iris" in material or ("White" in material and feature.center.z > 1.38)
        low, high = (-0.015, 0) if is_in_socket else (0, 0.004)
        assert low < (feature.center - nearest).dot(normal) < high
        assert feature.normal.dot(normal) > 0


def test_kick_lifts_the_thigh_past_level(mannequin):
    scenes.play(mannequin, "Kick")
    thigh = measure.over(range(1, 37), lambda: mannequin.pose.bones["thigh.R"].vector.copy())
    assert 95 < measure.degrees(thigh, np.array([0, 0, -1])).max() < 115


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_body_of_a_control_rig_is_symmetric_and_walks_without_tearing():
    rig = control_rigs.rigify()
    sakuga.body_from_bones()
    body = bpy.data.objects["rig Body"]
    assert_one_closed_skin(body)
    rest = measure.vertices(body)
    skin = BVHTree.FromPolygons(rest.tolist(), [face.vertices[:] for face in body.data.polygons])
    assert max(skin.find_nearest(point * (-1, 1, 1))[3] for point in rest[::9]) < 0.01
    used = {each.group for vertex in body.data.vertices for each in vertex.groups}
    assert all(rig.data.bones[body.vertex_groups[each].name].use_deform for each in used)

    sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"))
    shapes = measure.over((8, 16, 24), lambda: measure.vertices(body))
    a, b = np.array([edge.vertices for edge in body.data.edges]).T
    assert measure.norm(shapes[-1] - rest).max() > 0.3
    stretch = measure.norm(shapes[:, a] - shapes[:, b]) - measure.norm(rest[a] - rest[b])
    between_legs = measure.norm(rest[a] - (0, 0, 0.87)) < 0.1  # Where any skin stretches.
    assert stretch[:, ~between_legs].max() < 0.02


@pytest.mark.slow
def test_body_from_one_bone_and_from_none():
    scenes.rig([("Bone", (0, 0, 0), (0, 0, 1), None)])
    sakuga.body_from_bones()
    sakuga.body_from_bones()
    assert bpy.data.meshes.keys() == ["Rig Body"]
    assert_one_closed_skin(bpy.data.objects["Rig Body"])
    scenes.rig([], "Bare")
    with pytest.raises(RuntimeError, match="'Bare' has no bones"):
        sakuga.body_from_bones()
