"""Builds the node group that casts a scene's shadows on its toned meshes.

Meshes that read each other would form a dependency cycle. So one more object reads them all, and
draws the pieces that are in a shadow or in the rim again, in their own materials.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from bpy.types import NodeTree, Object

from ...bridge.data import head_attributes, instances
from ...bridge.nodes import camera_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket
from ...bridge.shading import cut_out_nodes, opacity, surface_maps
from ...solvers.cel.tones import WIDEST_RIM
from . import doubled_faces, shadow_nodes, style_settings, tone_nodes
from .shadow_plan import ShadowPart
from .style_nodes import CelStyle


def overlay(name: str, parts: Sequence[ShadowPart]) -> NodeTree:
    """Gives each receiver's pieces as an instance, just in front of it for the scene's camera."""
    builder = _Builder(GeometryGroup(name), parts, {}, follows_camera=True)
    graph = builder.graph
    drawn = graph.join(builder.lifted(part) for part in parts if part.style)
    own = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    return graph.finish(graph.moved(drawn, own.inverse()))


def whole_meshes(
    parts: Sequence[ShadowPart], copies: dict[Object, Object], follows_camera: bool
) -> NodeTree:
    """Gives each receiver with its pieces in it, as an instance that has its `sakuga_part` number.

    `copies` are read in place of the objects. If it `follows_camera`, what is near has more detail.
    """
    builder = _Builder(GeometryGroup("Sakuga Shadowed Meshes"), parts, copies, follows_camera)
    graph, found = builder.graph, []
    for number, part in enumerate(parts):
        if part.style and not part.instancer:
            pieces = builder.pieces(part)
            mesh = graph.call(shadow_nodes.merged(), builder.mesh(part), pieces, pieces["Others"])
            label = graph.node("ShaderNodeMath", number, 0)
            found.append(graph.store(_as_instance(graph, mesh), "INSTANCE", sakuga_part=label))
    return graph.finish(graph.join(found))


def one_mesh(holder: Object, number: int) -> NodeTree:
    """Gives one mesh of the object that runs `whole_meshes`."""
    graph = GeometryGroup("Sakuga Shadowed Mesh")
    is_own = graph.attribute("sakuga_part").math("COMPARE", number, 0.5)
    own = graph.keep(graph.geometry_of(holder), "INSTANCE", is_own)
    own = graph.node("GeometryNodeRemoveAttribute", own, Name="sakuga_part")
    return graph.finish(graph.node("GeometryNodeRealizeInstances", own))


def _as_instance(graph: GeometryGroup, mesh: Socket) -> Socket:
    return graph.node("GeometryNodeGeometryToInstance", mesh)


class _Builder:
    def __init__(
        self,
        graph: GeometryGroup,
        parts: Sequence[ShadowPart],
        copies: dict[Object, Object],
        follows_camera: bool,
    ) -> None:
        self.graph, self._copies = graph, copies
        self.mesh, self._matrix = cache(self._mesh), cache(self._world_matrix)
        self._of_style, self._head = cache(self._style_sockets), cache(self._head_vectors)
        self._camera = camera = camera_nodes.active(graph, "ORIGINAL")
        self._view = {"Camera": camera.matrix, "Flat": camera.is_flat, "Half_Width": camera.half_width}
        self._view["Zoom"] = camera.zoom * (camera.far > 0) * float(follows_camera)
        self._size = min(part.size for part in parts if part.style)

        solids = {part: self._solid(part) for part in parts}
        casters = [solid for part, solid in solids.items() if part.casts]
        self._casters = graph.join(casters)
        self._solids = self._casters if len(casters) == len(parts) else graph.join(solids.values())
        self._not_faces = graph.keep(self._casters, "FACE", shadow_nodes.is_face(graph) < 0.5)

    def _info(self, part: ShadowPart) -> Socket:
        return self.graph.node("GeometryNodeObjectInfo", self._copies.get(part.obj, part.obj))

    def _mesh(self, part: ShadowPart) -> Socket:
        """Without other add-ons' outlines, which are instances."""
        return self.graph.node("GeometryNodeSeparateComponents", self._info(part)["Geometry"])

    def _world_matrix(self, part: ShadowPart) -> Socket:
        own = self._info(part)["Transform"]
        return instances.placement(self.graph, part.instancer) @ own if part.instancer else own

    def _shown(self, part: ShadowPart) -> Socket:
        """The mesh, or nothing on frames that hide it."""
        graph, mesh = self.graph, self.mesh(part)
        for obj in filter(None, (part.obj, part.instancer)):
            mesh = mesh.unless(graph.driven("hide_render", obj), graph.join([]))
        return mesh

    def _is_of_kind(self, part: ShadowPart, *kinds: str) -> Socket:
        slot = self.graph.node("GeometryNodeInputMaterialIndex")
        return self.graph.pick(slot, [each in kinds for each in part.kinds])

    def _solid(self, part: ShadowPart) -> Socket:
        """What of the mesh stops light, in the world."""
        graph = self.graph
        mesh = graph.moved(self._shown(part), self._matrix(part))
        found = [graph.keep(mesh, "FACE", self._is_of_kind(part, opacity.SOLID))]
        for slot in (number for number, kind in enumerate(part.kinds) if kind == opacity.CUT_OUT):
            own_map = surface_maps.cut_out(part.obj, slot)
            faces = graph.keep(mesh, "FACE", graph.has_slot(slot))
            faces = graph.store(faces, "CORNER", **{cut_out_nodes.PLACE: cut_out_nodes.place_on(graph, own_map)})
            place = graph.position()
            sizes = {"Place": place, "Reach": graph.reach(place), "Size": self._size}
            finest = graph.call(shadow_nodes.tolerance(), **sizes, **self._view)
            found.append(graph.call(cut_out_nodes.traced(), faces, own_map.image, finest))
        return graph.join(found)

    def _style_sockets(self, style: CelStyle) -> dict[str, Socket]:
        graph = self.graph
        light = dict(zip(shadow_nodes.LIGHT, tone_nodes.light_source(graph, style.lighting), strict=True))
        casts = graph.driven(style_settings.path("Cast Shadows"), style.lighting)
        rim, threshold = (graph.driven(style_settings.path(name), style.shader) for name in ("Rim", "Threshold 1"))
        rim *= self._camera.far > 0
        sockets = {"Receivers": self._solids, "Size": self._size, **light, **self._view}
        landed, nothing = graph.call(shadow_nodes.borders(), self._casters, **sockets), graph.join([])
        borders = graph.join([nothing.unless(casts, landed), nothing.unless(rim > 0, landed["Rim"])])
        return {**light, "Casts": casts, "Rim": rim, "Threshold": threshold, "Borders": borders}

    def _head_vectors(self, part: ShadowPart) -> dict[str, Socket]:
        return {
            name: self.graph.vector(*(self.graph.driven(f'["{name}"][{i}]', part.obj) for i in range(3)))
            for name in head_attributes.VECTORS
            if name in part.obj
        }

    def pieces(self, part: ShadowPart) -> Socket:
        graph, matrix = self.graph, self._matrix(part)
        sockets: dict[str, Any] = {**self._of_style(part.style), **self._view}
        sockets["Rim"] = sockets["Rim"] * (WIDEST_RIM * part.size * part.has_rim)
        if forward := self._head(part).get(head_attributes.FORWARD):
            sockets["Forward"] = matrix.turn(forward).unit()
        return graph.call(
            shadow_nodes.pieces(),
            self._shown(part),
            Transform=matrix,
            Size=part.size,
            Receives=self._is_of_kind(part, opacity.SOLID, opacity.CUT_OUT),
            Casters=self._casters,
            Not_Faces=self._not_faces,
            Receivers=self._solids,
            **sockets,
        )

    def lifted(self, part: ShadowPart) -> Socket:
        graph, matrix, camera = self.graph, self._matrix(part), self._camera
        is_doubled = doubled_faces.modifier_of(part.obj) is not None
        depths = {"Near": camera.near, "Far": camera.far, "Doubled": is_doubled}
        mesh = graph.call(shadow_nodes.lifted(), self.pieces(part), Transform=matrix, **depths, **self._view)
        # Nodes read the materials of the mesh, and not those of the object.
        own = {number: slot.material for number, slot in enumerate(part.obj.material_slots) if slot.link == "OBJECT"}
        if own:
            mesh = slots = graph.capture(mesh, "FACE", **{f"is {each}": graph.has_slot(each) for each in own})
            for number, material in own.items():
                mesh = graph.node("GeometryNodeSetMaterial", mesh, slots[f"is {number}"], material)
        placed = graph.node("GeometryNodeSetInstanceTransform", _as_instance(graph, mesh), Transform=matrix)
        return graph.store(placed, "INSTANCE", **self._head(part))
