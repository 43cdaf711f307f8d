"""Imports a character, ready to be worked on."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Context, Material, Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import objects
from ...bridge.scene import importing
from ...bridge.scene.importing import fbx
from ...bridge.scene.importing import vrm as vrm_files
from ...bridge.shading import opacity
from ...errors import SakugaError
from ...messages import Message, counted, joined, joined_clauses, quoted
from ...solvers.vrm import document as documents
from ...solvers.vrm import expressions, springs
from ..core.runner import Report
from ..expressions import face_rig
from ..rig import humanoid
from ..sway import authored, setup


def load(context: Context, filepath: str) -> Report:
    """Import the file, and make its armature active.

    The author's swinging bones become sway groups.
    """
    path = Path(bpy.path.abspath(filepath))
    importing.check(path)
    with importing.kept(context, path) as blocks:
        rig = max(importing.rigs_in(blocks, path), key=lambda each: len(objects.pose_bones(each)))
        missing = importing.find_textures(blocks, path)
    _name(rig, path.stem, blocks)
    rig.show_in_front = False
    properties.stamp(rig)
    objects.select_only(context, rig)

    said = [
        Message("Imported '{}' with {}", rig.name, counted(len(objects.pose_bones(rig)), "bone"))
    ]
    if opacity.reveal(
        [each for each in blocks if isinstance(each, Object) and each.type == "MESH"]
    ):
        said.append(Message("its materials all had an Alpha of 0, and are now solid"))
    problems, materials = [], [each for each in blocks if isinstance(each, Material)]
    try:
        said += _use_authors_data(context.scene, rig, path)
    except SakugaError as error:
        problems.append(error.message)
    problems += filter(None, [importing.warning(path)])
    if missing:
        names = joined(map(quoted, missing))
        problems.append(Message("these textures are not in its folder or below it: {}", names))
    elif path.suffix.lower() == ".fbx" and fbx.are_uncoloured(materials):
        problems.append(Message("the file gives its materials no colours or textures"))
    return Report(joined_clauses(said)).with_warnings(*problems)


def _name(rig: Object, name: str, imported: list[Any]) -> None:
    """Name the armature. An imported mesh or MMD root that has this name is renamed first."""
    holder: Any = bpy.data.objects.get(name)
    if holder in imported and holder != rig:
        holder.name = f"{name} {holder.type.title()}"
    rig.name = name


def _use_authors_data(scene: Scene, rig: Object, path: Path) -> list[Message]:
    """Set up the humanoid map and sway from what the author stored. Returns notes to report."""
    if path.suffix.lower() != ".vrm":
        return [setup.setup(scene, rig).message] if authored.of_rig(rig, pose.skeleton(rig)) else []
    document = vrm_files.document_of(path)
    if (version := documents.version(document)) is not None:
        names, nodes = documents.unique_names(document), documents.human_bones(document)
        bones = {part: names[node] for part, node in nodes.items()}
        humanoid.store_author_roles(rig, bones, version)
        with suppress(*documents.MALFORMED):  # Its expressions are then found by their names.
            face_rig.store_authored(rig, expressions.read(document))
    with vrm_files.reading(path):
        has_springs = bool(springs.read(document).joints)
    return [setup.read_vrm(scene, rig, str(path)).message] if has_springs else []
