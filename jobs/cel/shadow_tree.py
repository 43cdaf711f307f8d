"""Builds the node group that casts a scene's shadows on its toned meshes.

Meshes that read each other would form a dependency cycle. So one more object reads them all, and
draws the pieces that are in a shadow or in the rim again, in their own materials.

Each mesh has small groups of its own, as a driver makes Blender compile its whole group anew.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

from bpy.types import NodeTree, Object

from ...bridge.data import actions, head_attributes, instances
from ...bridge.nodes import camera_nodes, crowd_nodes, mesh_nodes
from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from ...bridge.shading import cut_out_nodes, opacity, surface_maps
from ...bridge.user_edits import edits
from ...solvers.cel.tones import WIDEST_RIM
from . import agent_shadows, doubled_faces, shadow_pieces, shadow_rays, style_settings, tone_nodes
from .shadow_plan import SEEN, UNSEEN, CrowdPart, ShadowPart, Slot
from .style_nodes import CelStyle

BATCH = 32
"""How many meshes that only cast are joined in one group."""
MOST_INSTANCED, SAMPLED_INSTANCES = 200_000, 16
"""An object's instances cast none if they have more faces, judged from this many of them."""
LAYER_NUMBER = "sakuga_layer"
"""A custom property of view layers, by which the nodes tell them apart where they differ."""
_NAME = ".Sakuga Shadows"
_FROM_THE_SCENE = dict.fromkeys(
    ("Casters", "Not Faces", "Solids", "Borders", "Outlines", "Scenery"), "Geometry"
)
_PART = "sakuga_part"

Finish = Callable[[GeometryGroup, ShadowPart, Socket, Socket, Socket], Socket]
"""Takes a receiver's group, the part, its mesh, pieces and its matrix, and gives an instance."""


def overlay(name: str, parts: Sequence[ShadowPart]) -> NodeTree:
    """Gives each receiver's pieces as an instance, just in front of it for the scene's camera."""
    graph = GeometryGroup(name)
    drawn = _Builder(parts, {}).joined(graph, _lifted)
    own = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    return graph.finish(graph.moved(drawn, own.inverse()))


def whole_meshes(parts: Sequence[ShadowPart], copies: dict[Object, Object]) -> NodeTree:
    """Gives each receiver with its pieces in it, as an instance for `one_mesh`.

    `copies` are read in place of the objects.
    """

    def merged(
        graph: GeometryGroup, part: ShadowPart, whole: Socket, pieces: Socket, _: Socket
    ) -> Socket:
        mesh = graph.call(shadow_pieces.merged(), whole, pieces, pieces["Others"])
        instance = graph.node("GeometryNodeGeometryToInstance", mesh)
        return graph.store(instance, "INSTANCE", **{_PART: graph.number(parts.index(part))})

    graph = GeometryGroup(_NAME)
    return graph.finish(_Builder(parts, copies).joined(graph, merged))


def one_mesh(holder: Object, number: int, obj: Object) -> NodeTree:
    """Gives the mesh of one of the parts, from the object that runs `whole_meshes`."""
    graph = GeometryGroup(_NAME)
    is_own = graph.attribute(_PART).math("COMPARE", number, 0.5)
    own = graph.keep(graph.geometry_of(holder), "INSTANCE", is_own)
    own = graph.node("GeometryNodeRemoveAttribute", own, Name=_PART)
    mesh = graph.node("GeometryNodeRealizeInstances", own)
    return graph.finish(mesh_nodes.with_render_uvs_first(graph, mesh, obj))


def _by_slot(graph: GeometryGroup, chosen: Sequence[bool]) -> Socket | bool:
    if len(set(chosen)) == 1:
        return chosen[0]
    return graph.pick(graph.node("GeometryNodeInputMaterialIndex"), chosen)


def _faces_of(graph: GeometryGroup, slots: Sequence[Slot]) -> list[Socket]:
    materials = (obj.data.materials[slot] for obj, slot, _ in slots)
    return [graph.node("GeometryNodeMaterialSelection", each) for each in materials]


def _head_vector(graph: GeometryGroup, obj: Any, name: str) -> Socket:
    if actions.is_animated(obj, f'["{name}"]'):
        return graph.vector(*(graph.driven(f'["{name}"][{i}]', obj) for i in range(3)))
    return graph.vector(*obj[name])


def _lifted(
    graph: GeometryGroup, part: ShadowPart, whole: Socket, pieces: Socket, matrix: Socket
) -> Socket:
    is_doubled = doubled_faces.modifier_of(part.obj) is not None
    mesh = graph.call(shadow_pieces.lifted(), pieces, matrix, is_doubled)
    mesh = mesh_nodes.with_render_uvs_first(graph, mesh, part.obj)
    # Nodes read the materials of the mesh, and not those of the object.
    if own := part.own_materials:
        slots = mesh = graph.capture(
            mesh, "FACE", **{f"is {n}": mesh_nodes.has_slot(graph, n) for n in own}
        )
        for number, material in own.items():
            mesh = graph.node("GeometryNodeSetMaterial", mesh, slots[f"is {number}"], material)
    instance = graph.node("GeometryNodeGeometryToInstance", mesh)
    instance = graph.node("GeometryNodeSetInstanceTransform", instance, Transform=matrix)
    instance = part.carried.on_instance(graph, instance)
    names = filter(part.obj.__contains__, head_attributes.VECTORS)
    return graph.store(instance, "INSTANCE", **{n: _head_vector(graph, part.obj, n) for n in names})


@shared("Sakuga Shadow Instances")
def _realised(graph: GeometryGroup) -> NodeTree:
    """The meshes of instances, or nothing if they are too many, as the grass of a field is."""
    count = graph.node("GeometryNodeAttributeDomainSize", graph.geometry, component="INSTANCES")
    step = count / SAMPLED_INSTANCES + 1
    sample = graph.keep(graph.geometry, "INSTANCE", graph.index().math("MODULO", step) < 0.5)
    some, every = (
        graph.node("GeometryNodeRealizeInstances", each) for each in (sample, graph.geometry)
    )
    faces = graph.node("GeometryNodeAttributeDomainSize", some)["Face Count"]
    mesh = graph.node("GeometryNodeSeparateComponents", every)
    return graph.finish(mesh.unless(faces > graph.number(MOST_INSTANCED) / step, graph.join([])))


def _style_group(style: CelStyle) -> NodeTree:
    graph = GeometryGroup(_NAME)
    light, is_lamp = tone_nodes.light_source(graph, style.lighting)
    rim, threshold = (
        graph.driven(style_settings.path(each), style.shader) for each in ("Rim", "Threshold 1")
    )
    return graph.finish(
        light,
        Lamp=is_lamp,
        Casts=graph.driven(style_settings.path("Cast Shadows"), style.lighting),
        Rim=rim * (camera_nodes.active(graph)["Zoom"] > 0),
        Threshold=threshold,
    )


class _Builder:
    def __init__(self, parts: Sequence[ShadowPart], copies: dict[Object, Object]) -> None:
        self._parts, self._copies = parts, copies
        self._size = min(each.size for each in parts if each.style)
        self._style_group = cache(_style_group)

    def joined(self, graph: GeometryGroup, finish: Finish) -> Socket:
        """The instances of all receivers."""
        casting = [each for each in self._parts if each.casts]
        crowds: list[ShadowPart] = [each for each in casting if isinstance(each, CrowdPart)]
        casters = scenery = self._solids(graph, [each for each in casting if each not in crowds])
        if crowds:
            casters = graph.join([scenery, self._solids(graph, crowds)])
        others = [each for each in self._parts if not each.casts]
        solids = graph.join([casters, self._solids(graph, others)]) if others else casters
        not_faces = graph.keep(casters, "FACE", shadow_rays.is_face(graph) < 0.5)

        @cache
        def borders(style: CelStyle) -> Socket:
            own = graph.call(self._style_group(style))
            sockets = {"Light": own, "Lamp": own["Lamp"], "Solids": solids, "Size": self._size}
            return graph.join([]).unless(
                own["Casts"], graph.call(shadow_rays.borders(), casters, **sockets)
            )

        shared = {"Casters": casters, "Not_Faces": not_faces, "Solids": solids, "Scenery": scenery}
        is_loose = graph.node("GeometryNodeInputMeshEdgeNeighbors") < 0.5
        shared["Outlines"] = graph.keep(solids, "EDGE", is_loose)
        drawn = []
        for part in self._parts:
            if isinstance(part, CrowdPart):
                groups = {style: self._agents(part, style) for style in part.receivers}
            else:
                groups = {part.style: self._receiver(part, finish)} if part.style else {}
            drawn += [graph.call(groups[each], Borders=borders(each), **shared) for each in groups]
        return graph.join(drawn)

    def _shown(self, graph: GeometryGroup, part: ShadowPart, least: int) -> tuple[Socket, Socket]:
        """The geometry, and its matrix to the world.

        It is empty on frames that hide it, and in view layers that have it less than `least`.
        """
        graph.tree[edits.READS_ANY_OBJECT] = True
        info = graph.node("GeometryNodeObjectInfo", self._copies.get(part.obj, part.obj))
        mesh, matrix = info["Geometry"], info["Transform"]
        for obj in part.hiding:
            mesh = mesh.unless(graph.driven("hide_render", obj), graph.join([]))
        if part.in_layers:
            number = graph.driven_by_view_layer(f'["{LAYER_NUMBER}"]').floor()
            mesh = mesh.unless(graph.pick(number, part.in_layers) < least, graph.join([]))
        if least == SEEN and part.is_seen_at_times:
            mesh = graph.join([]).unless(graph.driven("visible_camera", part.obj), mesh)
        return mesh, instances.placed(graph, matrix, part.instancers)

    def _solids(self, graph: GeometryGroup, parts: Sequence[ShadowPart]) -> Socket:
        """What of the meshes stops light, in the world. Cut-outs add their outlines as edges."""
        batches = []
        for first in range(0, len(parts), BATCH):
            own = GeometryGroup(_NAME)
            solids = (
                each for part in parts[first : first + BATCH] for each in self._solid(own, part)
            )
            batches.append(graph.call(own.finish(own.join(solids))))
        return graph.join(batches)

    def _solid(self, graph: GeometryGroup, part: ShadowPart) -> list[Socket]:
        if isinstance(part, CrowdPart):
            return self._solid_agents(graph, part)
        geometry = graph.moved(*self._shown(graph, part, UNSEEN))
        components = graph.node("GeometryNodeSeparateComponents", geometry)
        holed = [each for each in part.slots if each[2] != opacity.SOLID]
        faces = [mesh_nodes.has_slot(graph, slot) for _, slot, _ in holed]
        found = self._opaque(graph, components, holed, faces)
        if part.instanced is not None:
            mesh = graph.call(_realised(), components["Instances"])
            found += self._opaque(graph, mesh, part.instanced, _faces_of(graph, part.instanced))
        return found

    def _ranked(self, graph: GeometryGroup, part: CrowdPart, least: int) -> Socket:
        agents = graph.moved(*self._shown(graph, part, least))
        return graph.call(agent_shadows.ranked(), agents, part.ends, part.vertices)

    def _solid_agents(self, graph: GeometryGroup, part: CrowdPart) -> list[Socket]:
        near = agent_shadows.detailed(graph, self._ranked(graph, part, UNSEEN))
        table, rows = graph.geometry_of(part.table), part.table[crowd_nodes.COARSE_ROWS]
        casts = ~graph.attribute(crowd_nodes.CASTS_NONE, "BOOLEAN")
        mesh = graph.keep(graph.node("GeometryNodeRealizeInstances", near), "FACE", casts)
        return [
            graph.call(agent_shadows.coarse(), near["Inverted"], table, rows),
            *self._opaque(graph, mesh, part.instanced, _faces_of(graph, part.instanced)),
        ]

    def _opaque(
        self, graph: GeometryGroup, mesh: Socket, holed: Sequence[Slot], faces: Sequence[Socket]
    ) -> list[Socket]:
        """What stops light of a mesh, given the slots that are not solid and the faces of each."""
        found = []
        for (obj, slot, kind), selection in zip(holed, faces, strict=True):
            own = graph.keep(mesh, "FACE", selection)
            mesh = own["Inverted"]
            if kind == opacity.CUT_OUT:
                own_map = surface_maps.cut_out(obj, slot)
                view = graph.call(shadow_rays.view(), Place=graph.position(), Size=self._size)
                own = cut_out_nodes.placed(graph, own, own_map)
                traced = graph.call(cut_out_nodes.traced(), own, own_map.image, view["Tolerance"])
                found += [traced, traced["Outline"]]
        return [mesh, *found]

    def _receiver(self, part: ShadowPart, finish: Finish) -> NodeTree:
        graph = GeometryGroup(_NAME)
        sockets: dict[str, Any] = graph.inputs(_FROM_THE_SCENE)
        del sockets["Scenery"]
        (whole, matrix), style = (
            self._shown(graph, part, SEEN),
            graph.call(self._style_group(part.style)),
        )
        sockets |= {name: style[name] for name in ("Lamp", "Casts", "Threshold")}
        whole = graph.node("GeometryNodeSeparateComponents", whole)
        whole = part.carried.on_mesh(
            graph, mesh_nodes.without_vertex_groups(graph, whole, part.obj)
        )
        if head_attributes.FORWARD in part.obj:
            sockets["Forward"] = matrix.turn(_head_vector(graph, part.obj, head_attributes.FORWARD))
        pieces = graph.call(
            shadow_pieces.pieces(),
            whole,
            Transform=matrix,
            Light=style,
            Rim=style["Rim"] * (WIDEST_RIM * part.size * part.has_rim),
            Receives=_by_slot(graph, part.receiving),
            Size=part.size,
            **sockets,
        )
        return graph.finish(finish(graph, part, whole, pieces, matrix))

    def _agents(self, part: CrowdPart, style: CelStyle) -> NodeTree:
        """Gives the pieces of the nearest agents, and copies of others that the scenery shades."""
        graph = GeometryGroup(_NAME)
        sockets = graph.inputs(_FROM_THE_SCENE)
        first, own = (graph.call(self._style_group(each)) for each in (part.style, style))
        agents = graph.call(
            agent_shadows.shaded(),
            self._ranked(graph, part, SEEN),
            *(first, first["Lamp"], sockets.pop("Scenery"), first["Casts"], part.ends),
        )
        sockets |= {name: own[name] for name in ("Lamp", "Casts", "Threshold")}
        faces = (graph.node("GeometryNodeMaterialSelection", m) for m in part.receivers[style])
        pieces = graph.call(
            agent_shadows.pieces(),
            agents,
            Light=own,
            Rim=own["Rim"] * WIDEST_RIM,
            Receives=reduce(or_, faces),
            Size=part.ends[2],
            **sockets,
        )
        pieces = mesh_nodes.with_render_uvs_first(graph, pieces, part.models[0])
        drawn = [pieces, agents["Copies"]] if style == part.style else [pieces]
        # Agents' ids tell them apart only within one such instance.
        return graph.finish(
            graph.join(graph.node("GeometryNodeGeometryToInstance", each) for each in drawn)
        )
