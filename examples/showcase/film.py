"""Renders the still, the frames and the video."""

import bpy


def set_up(scene):
    """Flat paint needs no bounced light, and samples only to smooth its edges."""
    scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
    scene.render.resolution_x, scene.render.resolution_y = 1600, 900
    scene.render.dither_intensity, scene.cycles.filter_width = 0, 1.2
    scene.cycles.max_bounces, scene.cycles.samples, scene.cycles.use_denoising = 0, 8, False
    # Every pixel takes the same pattern of samples, so that a few give edges with no grain.
    scene.cycles.sampling_pattern, scene.cycles.scrambling_distance = "TABULATED_SOBOL", 0
    scene.cycles.use_adaptive_sampling = scene.cycles.use_light_tree = False
    for obj in scene.objects:
        obj.visible_diffuse = obj.type == "LIGHT"


def still(scene, path):
    scene.render.filepath = str(path)
    bpy.ops.render.render(write_still=True)


def frames(scene, folder):
    scene.render.resolution_percentage, scene.cycles.samples = 50, 4
    scene.update_tag()
    scene.render.filepath = str(folder / "####")
    bpy.ops.render.render(animation=True)


def video(scene, path):
    """Join the frames that the scene has rendered."""
    scene.render.use_sequencer = True
    numbers = range(scene.frame_start, scene.frame_end + 1)
    strips = scene.sequence_editor_create().strips
    for frame in numbers:
        strips.new_image(
            str(frame), scene.render.frame_path(frame=frame), 1, frame, fit_method="FIT"
        )
    if hasattr(scene.render.image_settings, "media_type"):
        scene.render.image_settings.media_type = "VIDEO"
    scene.render.image_settings.file_format = "FFMPEG"
    scene.render.ffmpeg.format, scene.render.ffmpeg.constant_rate_factor = "MPEG4", "HIGH"
    scene.render.filepath = str(path)
    bpy.ops.render.render(animation=True)
