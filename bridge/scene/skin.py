"""Creates bones and skinned meshes, and reads back skinned vertices and their weights."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import bmesh
import bpy
import numpy as np
from bpy.types import Context, Mesh, Modifier, Object, Scene
from mathutils import Matrix

from ...messages import Message
from ...solvers.body.skin import MAX_INFLUENCES
from ...solvers.mannequin.proportions import Bone
from ...solvers.math.arrays import Bools, Floats, Ints, joined, transformed
from ...solvers.progress import Progress, Task
from ...solvers.skin.samples import SkinnedMesh
from ..animation import pose, snapshot
from ..animation.temp_scene import TempScene
from ..data import buffers, meshes, objects, timeline

_VERTICES_A_STEP = 4000


def add_bones(context: Context, rig: Object, bones: Iterable[Bone]) -> list[str]:
    """Add the bones, parents first, and return the names that Blender gave them."""
    given: dict[str, str] = {}
    with objects.editing_bones(context, rig) as edit_bones:
        for bone in bones:
            new = edit_bones.new(bone.name)
            new.head, new.tail, new.use_deform = bone.head, bone.tail, bone.deforms
            new.parent = edit_bones.get(given.get(bone.parent, bone.parent))
            # With this roll, every limb bends about its own X axis.
            usual = (0, 0, 1) if abs(new.vector.normalized().y) > 0.7 else (0, -1, 0)
            new.align_roll(usual if bone.z_axis is None else bone.z_axis)
            given[bone.name] = new.name
    return list(given.values())


def add_skin(
    context: Context, rig: Object, mesh: Mesh, bones: Sequence[str], weights: Floats
) -> Object:
    """Add a smooth-shaded object for `mesh`, which is in the rig's space, and skin it to the rig.

    `weights` is (vertices, bones).
    """
    mesh.shade_smooth()  # type: ignore[attr-defined]
    obj = objects.add_beside(context.scene, rig, mesh.name, mesh)
    obj.parent = rig
    meshes.set_weights(obj, bones, weights)
    bind(obj, rig)
    return obj


def bind(obj: Object, rig: Object) -> Modifier:
    modifier: Any = obj.modifiers.new("Armature", "ARMATURE")
    modifier.object = rig
    return modifier


def bind_in_place(obj: Any, rig: Object, to_rig: Floats) -> None:
    """Parent and bind an unskinned mesh to the rig. `to_rig` is its rest matrix in the
    rig's space.
    """
    obj.parent, obj.parent_type = rig, "OBJECT"
    obj.matrix_parent_inverse = Matrix(to_rig.tolist()) @ obj.matrix_basis.inverted_safe()
    place = obj.modifiers.find(bind(obj, rig).name)
    obj.modifiers.move(place, sum(each.type == "MIRROR" for each in obj.modifiers))


def reweight(obj: Any, bones: Sequence[str], vertices: Bools, weights: Floats) -> None:
    """Replace those vertices' weights for the bones. Other groups and vertices stay as they are."""
    for group in obj.vertex_groups:
        if group.name in bones:
            group.remove(np.flatnonzero(vertices).tolist())
    meshes.set_weights(obj, bones, weights * vertices[:, None])


def cut(mesh: Mesh, planes: Iterable[tuple[Floats, Floats]], snap: float) -> None:
    """Split faces along planes (point, normal). A vertex within `snap` of a plane counts
    as on it.
    """
    editable: Any = bmesh.new()
    editable.from_mesh(mesh)
    for point, normal in planes:
        geometry: Any = [*editable.verts, *editable.edges, *editable.faces]
        bmesh.ops.bisect_plane(
            editable, geom=geometry, dist=snap, plane_co=tuple(point), plane_no=tuple(normal)
        )
    editable.to_mesh(mesh)
    editable.free()


def rest_to_rig(obj: Object, rig: Object) -> Floats:
    """The matrix from a mesh's space to its rig's, in the rest pose, on the reference frame."""
    if obj.parent == rig and not snapshot.moves_by_itself(obj):
        return pose.finite(obj.name, obj.matrix_parent_inverse @ obj.matrix_basis)
    scene = bpy.context.scene
    time = snapshot.reference_frame(scene, rig)
    to_rig = np.linalg.inv(pose.checked(rig.name, snapshot.matrix(scene, rig, time)))
    to_rig = to_rig @ pose.finite(obj.name, snapshot.matrix(scene, obj, time))
    if carrier := carrying_bone(obj, rig):
        with snapshot.evaluated(scene, rig, time) as posed:
            bone = posed.pose.bones[carrier]
            unposed = bone.bone.matrix_local @ bone.matrix.inverted_safe()
        return pose.finite(carrier, unposed) @ to_rig
    return to_rig


def carrying_bone(obj: Object, rig: Object) -> str:
    """The name of the rig's bone that the object or an ancestor is parented to, or ""."""
    if obj.parent == rig:
        if obj.parent_type == "BONE" and obj.parent_bone in objects.pose_bones(rig):
            return obj.parent_bone
        return ""
    return carrying_bone(obj.parent, rig) if obj.parent else ""


def weighted_points(
    scene: Scene,
    parts: Sequence[Object],
    rig: Object,
    bones: Sequence[str],
    wanted: Callable[[Object], Bools | slice] = lambda _: slice(None),
) -> tuple[Floats, Floats]:
    """The vertices of `parts` at rest in the rig's space, and their weights (vertices, bones).

    Meshes parented to bones are used only if no mesh is skinned, and are otherwise taken for props.
    `wanted` takes an evaluated object, and selects the vertices to use.
    """
    skins = [obj for obj in parts if objects.skinned_to(obj) == rig]
    points: list[Floats] = [np.zeros((0, 3))]
    tables: list[Any] = [np.zeros((0, len(bones)), np.float32)]
    for obj, whole in _undeformed(scene, skins or parts):
        chosen = wanted(whole)
        buffers.check_usable(obj.name, "vertex", own := meshes.points(whole.data)[chosen])
        points.append(transformed(rest_to_rig(obj, rig), own))
        carried = np.array(bones) == carrying_bone(obj, rig)
        tables.append(
            meshes.weights(whole, bones, chosen) if skins else np.tile(carried, (len(own), 1))
        )
    return np.concatenate(points), np.concatenate(tables)


def at_rest(
    scene: Scene,
    parts: Sequence[Object],
    rig: Object,
    bones: Sequence[str],
    wanted: Callable[[Object], Bools],
) -> Task[SkinnedMesh]:
    """The triangles of `parts` that the rig's bones move, at rest in its space, as one mesh.

    `wanted` takes an evaluated object, and selects the vertices to use.
    """
    found, read = [SkinnedMesh.empty()], {}
    for obj in (each for each in parts if objects.skinned_to(each) == rig):
        if (
            obj.type == "MESH"
            and obj.mode != "EDIT"
            and "MIRROR" not in (each.type for each in obj.modifiers)
        ):
            read[obj] = yield from _largest_weights(obj, bones)
    for obj, whole in _undeformed(scene, parts):
        mesh = meshes.triangles(whole.data)
        buffers.check_usable(obj.name, "vertex", mesh.points)
        if objects.skinned_to(obj) == rig:
            movers, weights = read.get(obj) or meshes.largest_weights(whole, bones, MAX_INFLUENCES)
        else:
            movers = np.zeros((len(mesh.points), MAX_INFLUENCES), int)
            weights = np.zeros(movers.shape, np.float32)
            if carrier := carrying_bone(obj, rig):
                movers[:, 0], weights[:, 0] = bones.index(carrier), 1
        totals = weights.sum(1, keepdims=True)
        triangles = mesh.corners[(wanted(whole) & (totals[:, 0] > 0))[mesh.corners].all(1)]
        triangles = triangles + sum(len(each.points) for each in found)
        points = transformed(rest_to_rig(obj, rig), mesh.points)
        found.append(SkinnedMesh(points, triangles, movers, weights / totals.clip(1e-9)))
    return joined(found)


def _largest_weights(obj: Any, bones: Sequence[str]) -> Task[tuple[Ints, Floats]]:
    """The weights of a mesh that is evaluated as it is. They are slow to read, so it yields."""
    count, pieces = len(obj.data.vertices), []
    for start in range(0, max(count, 1), _VERTICES_A_STEP):
        chosen = slice(start, start + _VERTICES_A_STEP)
        pieces.append(meshes.largest_weights(obj, bones, MAX_INFLUENCES, chosen))
        yield Progress(Message("Reading the mesh"), start, count)
    movers, weights = map(np.concatenate, zip(*pieces, strict=True))
    return movers, weights


def _undeformed(scene: Scene, parts: Sequence[Object]) -> Iterator[tuple[Object, Any]]:
    """Each part, and an evaluated copy of it that no armature deforms."""
    with TempScene(scene) as temp_scene:
        # Half of a mirrored body is not in its mesh. Other modifiers are not worth their cost.
        temp_copies = [temp_scene.add_copy(obj) for obj in parts]
        for modifier in (each for obj in temp_copies for each in obj.modifiers):
            modifier.show_viewport &= modifier.type == "MIRROR"
        temp_scene.go_to(timeline.start(scene))
        yield from zip(parts, map(temp_scene.evaluated, temp_copies), strict=True)
