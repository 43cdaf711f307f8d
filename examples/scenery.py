"""The demo's plain Blender work: importing, props, the set and rendering."""

from math import radians

import bpy
from mathutils import Vector

HEIGHT = 1.6


def select(*objects):
    for obj in bpy.context.selected_objects:
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    bpy.context.view_layer.objects.active = objects[0]


def add(name, data=None, parent=None, location=(0, 0, 0)):
    obj = bpy.data.objects.new(name, data)
    bpy.context.scene.collection.objects.link(obj)
    obj.parent, obj.location = parent, location
    return obj


def empty(name, parent=None, location=(0, 0, 0)):
    obj = add(name, None, parent, location)
    obj.empty_display_size = 0.05
    return obj


def append_blend(filepath):
    with bpy.data.libraries.load(filepath) as (source, target):
        target.objects, target.actions = source.objects, source.actions
    for obj in target.objects:
        if obj.type not in ("CAMERA", "LIGHT"):
            bpy.context.scene.collection.objects.link(obj)


def import_character(path):
    """The armature with the most bones in the file."""
    gltf, fbx = bpy.ops.import_scene.gltf, bpy.ops.import_scene.fbx
    importers = {".glb": gltf, ".gltf": gltf, ".vrm": gltf, ".fbx": fbx, ".blend": append_blend}
    if path.suffix.lower() not in importers or not path.is_file():
        raise SystemExit(f"'{path}' is no file of these types: {', '.join(importers)}")
    render = bpy.context.scene.render
    rate = render.fps, render.fps_base
    importers[path.suffix.lower()](filepath=str(path.resolve()))
    render.fps, render.fps_base = rate
    for material in bpy.data.materials:  # Some FBX files arrive wholly transparent.
        surface = material.node_tree and find(material.node_tree, "BSDF_PRINCIPLED")
        if surface and surface.inputs["Alpha"].default_value == 0:
            surface.inputs["Alpha"].default_value = 1
    rigs = [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"]
    if not rigs:
        raise SystemExit(f"'{path}' has no armature: the demo needs a rigged character")
    rig = max(rigs, key=lambda obj: len(obj.data.bones))
    select(rig)
    if not any(child.type == "MESH" for child in rig.children_recursive):
        bpy.ops.sakuga.body_from_bones()
    return rig


def stand_on(track, rig):
    """Put the character on the track, as tall as the mannequin and facing -Y."""
    bpy.context.view_layer.update()
    parts = [obj for obj in rig.children_recursive if obj.type == "MESH"]
    heights = [(obj.matrix_world @ Vector(corner)).z for obj in parts for corner in obj.bound_box]
    mount = empty("Mount", track)
    mount.scale = [HEIGHT / (max(heights) - min(heights))] * 3
    left = [
        bone for bone in rig.data.bones if ".l" in bone.name.lower() or "left" in bone.name.lower()
    ]
    if sum((rig.matrix_world @ bone.head_local).x for bone in left) < 0:
        mount.rotation_euler.z = radians(180)
    top = rig
    while top.parent:
        top = top.parent
    top.parent = mount
    bpy.context.view_layer.update()


def curves(action):
    return [
        curve
        for layer in action.layers
        for bag in layer.strips[0].channelbags
        for curve in bag.fcurves
    ]


def repeat(rig, action):
    animation = rig.animation_data_create()
    animation.action, animation.action_slot = action, action.slots[0]
    for curve in curves(action):
        if not curve.modifiers:
            curve.modifiers.new("CYCLES")
    bpy.context.scene.frame_set(1)


def steady(obj):
    for curve in curves(obj.animation_data.action):
        for key in curve.keyframe_points:
            key.interpolation = "LINEAR"


def with_nodes(block):
    if block.node_tree is None:
        block.use_nodes = True
    return block.node_tree


def find(tree, kind):
    return next((node for node in tree.nodes if node.type == kind), None)


def paint(obj, colour):
    material = bpy.data.materials.new(obj.name)
    material.diffuse_color = (*colour, 1)
    find(with_nodes(material), "BSDF_PRINCIPLED").inputs["Base Color"].default_value = (*colour, 1)
    obj.data.materials.append(material)
    obj.data.shade_smooth()


def paper_plane(location):
    mesh = bpy.data.meshes.new("Paper Plane")
    points = [(0, -0.12, 0), (0.09, 0.1, 0.04), (0, 0.08, 0), (-0.09, 0.1, 0.04), (0, 0.09, -0.04)]
    mesh.from_pydata(points, [], [(0, 1, 2), (0, 2, 3), (0, 4, 2)])
    obj = add(mesh.name, mesh, location=location)
    paint(obj, (1, 1, 1))
    mesh.shade_flat()
    return obj


def catch_shadows(material):
    """Flat paint, brighter in the sun. With no bounced light it renders without noise."""
    tree = material.node_tree
    base = find(tree, "BSDF_PRINCIPLED").inputs["Base Color"]
    lit, shade = tree.nodes.new("ShaderNodeBsdfToon"), tree.nodes.new("ShaderNodeEmission")
    lit.inputs["Size"].default_value, shade.inputs["Strength"].default_value = 0.92, 0.62
    both = tree.nodes.new("ShaderNodeAddShader")
    for node, socket in zip((lit, shade), both.inputs, strict=True):
        node.inputs["Color"].default_value = base.default_value
        tree.links.new(node.outputs[0], socket)
    tree.links.new(both.outputs[0], find(tree, "OUTPUT_MATERIAL").inputs["Surface"])
    material.cycles.emission_sampling = "NONE"


def add_sun():
    sun = add("Sun", bpy.data.lights.new("Sun", "SUN"))
    sun.data.energy, sun.data.angle = 2.1, 0
    sun.rotation_euler = (radians(52), 0, radians(-8))


def dress_set(track):
    scene = bpy.context.scene
    for name, size, lift, colour in (
        ("Meadow", (400, 400, 1), -0.02, (0.3, 0.55, 0.2)),
        ("Path", (2.4, 400, 1), 0, (0.85, 0.7, 0.48)),
    ):
        bpy.ops.mesh.primitive_plane_add(size=1, location=(0, 0, lift))
        bpy.context.object.name, bpy.context.object.scale = name, size
        paint(bpy.context.object, colour)
        catch_shadows(bpy.context.object.active_material)

    scene.world = bpy.data.worlds.new("Sky")
    find(with_nodes(scene.world), "BACKGROUND").inputs["Color"].default_value = (0.36, 0.66, 1, 1)
    scene.world.cycles_visibility.diffuse = False

    scene.camera = add("Camera", bpy.data.cameras.new("Camera"), track, (-3.6, -2.6, 0.95))
    aim = Vector((0, 0.3, 1.08)) - scene.camera.location
    scene.camera.rotation_euler = aim.to_track_quat("-Z", "Y").to_euler()
    scene.camera.data.lens = 38

    scene.render.engine = "CYCLES"
    scene.render.resolution_x, scene.render.resolution_y = 1280, 720
    scene.render.use_persistent_data = True
    scene.cycles.max_bounces, scene.cycles.samples, scene.cycles.use_denoising = 0, 16, False


def render(still, video):
    scene = bpy.context.scene
    scene.render.filepath = str(still)
    bpy.ops.render.render(write_still=True)

    scene.render.resolution_percentage, scene.cycles.samples = 50, 8
    if hasattr(scene.render.image_settings, "media_type"):
        scene.render.image_settings.media_type = "VIDEO"
    scene.render.image_settings.file_format = "FFMPEG"
    scene.render.ffmpeg.format, scene.render.ffmpeg.constant_rate_factor = "MPEG4", "HIGH"
    scene.render.filepath = str(video)
    bpy.ops.render.render(animation=True)
