"""`solvers.cel.head_shading` as shader nodes."""

from ...bridge.data import head_attributes
from ...bridge.nodes.builder import Graph, Socket
from ...solvers.cel import head_shading as shapes
from ...solvers.cel.head_mesh import Region


class HeadShader:
    """Sockets that are 1 or 0 at the point being shaded. `light` and `view` are in the world."""

    def __init__(self, graph: Graph, light: Socket, view: Socket, shades_face: Socket) -> None:
        self._graph = graph
        vectors = [self._of_object(name) for name in head_attributes.VECTORS]
        axes = [self._in_world(each["Vector"], "VECTOR").unit() for each in vectors[:3]]
        has_head = vectors[0]["Vector"].length() > 0  # The agents of a crowd have none.
        light, view = (graph.vector(*map(each.dot, axes)) for each in (light, view))
        place = self._place(vectors[0]["Vector"], vectors[3])
        region = graph.node("ShaderNodeAttribute", attribute_name=head_attributes.REGION)[2]
        is_face, is_feature, is_hair = (
            region.math("COMPARE", each, 0.5) for each in (Region.FACE, Region.FEATURE, Region.HAIR)
        )
        self.is_face, self.is_feature = is_face * shades_face, is_feature * shades_face
        self.is_shaped = (is_face + is_feature) * has_head * shades_face
        """Whether the face's shape gives the tone, and not the normal."""
        cheek, nose = self._face(place, light)
        self.is_shaded = (cheek > 0).math("MAXIMUM", (nose > 0) * is_face) * self.is_shaped
        self.is_in_ring = (self._ring(place, light, view) > 0) * is_hair * has_head

    def _of_object(self, name: str) -> Socket:
        """An attribute of the instance, as the overlay sets it, or else of the object."""
        return self._graph.node(
            "ShaderNodeAttribute", attribute_name=name, attribute_type="INSTANCER"
        )

    def _in_world(self, vector: Socket, kind: str) -> Socket:
        spaces = {"convert_from": "OBJECT", "convert_to": "WORLD"}
        return self._graph.node("ShaderNodeVectorTransform", vector, vector_type=kind, **spaces)

    def _place(self, right: Socket, middle: Socket) -> Socket:
        """As `head_attributes.places`."""
        graph = self._graph
        stored = graph.node("ShaderNodeAttribute", attribute_name=head_attributes.PLACE)["Vector"]
        x, y, z = stored.xyz()
        aside = (graph.node("ShaderNodeTexCoord")["Object"] - middle["Vector"]).dot(right)
        is_mirrored = middle["Vector"].length() > 0
        return graph.vector(x.mixed(x.math("ABSOLUTE") * aside.math("SIGN"), is_mirrored), y, z)

    def _face(self, place: Socket, light: Socket) -> tuple[Socket, Socket]:
        x, y, z = light.xyz()
        level = self._graph.vector(x, y + z * z * shapes.STEEP_LIGHT).unit()
        cheek = place.math("MULTIPLY", (-1, -shapes.FLATNESS, 0)).dot(level) + shapes.SIDE_ON
        x, _, z = place.xyz()
        away = (level.xyz()[0] * x.math("SIGN") * -1).math("MAXIMUM", 0)
        across = x.math("ABSOLUTE") / (away * shapes.NOSE_WIDEST + shapes.NOSE_THINNEST)
        along = (z / shapes.NOSE_ABOVE).math("MAXIMUM", z / -shapes.NOSE_BELOW)
        return cheek, (across + along) * -1 + 1

    def _ring(self, place: Socket, light: Socket, view: Socket) -> Socket:
        x, y, z = place.xyz()
        radius, round_head = place.length(), x.math("ARCTAN2", y)
        waves = [(round_head * count).math("SINE") * size for count, size in shapes.RING_WAVES]
        level = (each.math("MULTIPLY", (1, 1, 0)).unit() for each in (place, view * 2 + light))
        fade = ((next(level).dot(next(level)) - shapes.RING_FROM) / shapes.RING_FADE).clamp(0, 1)
        width = sum(waves[1:], waves[0] + shapes.RING_FULLNESS) * shapes.RING_WIDTH * fade
        jitter = (round_head * shapes.RING_WAVES[1][0] + 1).math("SINE") * shapes.RING_JITTER
        middle = view.xyz()[2] * shapes.RING_TILT + shapes.RING_HEIGHT + jitter
        is_scalp = (radius > shapes.SCALP[0]) * (radius < shapes.SCALP[1])
        return width * is_scalp - (z / radius - middle).math("ABSOLUTE")
