"""Reads the shader groups of the VRM add-on (MToon) and of MMD Tools, by their inputs' names.

Only nodes are read, so the result is the same in a file that is opened without those add-ons.
"""

from typing import Any

import numpy as np

from ...solvers.vrm.plain_gltf import SHADE_TINT
from . import expressions, textures
from .expressions import Port, Term

Inputs = dict[str, Port]
"""A group node's inputs by lower-case name, as `expressions.inputs_of` returns them."""

MMD_LIGHT = 0.6
"""MMD's default light, which multiplies the diffuse colour."""
NO_SHADE = 0.97
"""A shade tint that is this near to white is taken for none."""
_LIT_NODE, _SHADE_NODE = "Lit Texture", "Shade Texture"
_OPAQUE, _MASK = 0, 1
"""MToon's alpha modes. The third blends."""
_WHITE, _BLACK = (1, 1, 1, 1), (0, 0, 0, 1)

_NEUTRAL: dict[str, Any] = {
    "ambient color": _WHITE,
    "diffuse color": _BLACK,
    "base tex fac": 1,
    **dict.fromkeys(("lit color", "shade color", "diffusecolor", "shadecolor"), _WHITE),
    "expression color bind": (0, 0, 0),
}

# Each colour's factor and texture, the lit one first.
_MTOON_1 = (("lit color", "lit color texture color"), ("shade color", "shade color texture"))
_MTOON_0 = (("diffusecolor", "maintexture"), ("shadecolor", "shadetexture"))
"""The inputs in the add-on's versions before 2.10. Later ones use `_MTOON_1` for VRM 0.x too."""


def is_known(inputs: Inputs) -> bool:
    """Whether these are the inputs of an MMD or MToon group."""
    return _is_mmd(inputs) or "lit color" in inputs or "diffusecolor" in inputs


def _is_mmd(inputs: Inputs) -> bool:
    return {"ambient color", "diffuse color", "base tex"} <= inputs.keys()


def _only_glows(inputs: Inputs) -> bool:
    """Whether an MToon is black but for its emission, as the add-on imports VRM's unlit shaders."""
    return (
        read(inputs, "lit color") == (0, 0, 0)
        and read(inputs, "emissive factor", 0) not in (0, (0, 0, 0))
        and read(inputs, "emissive strength") != 0
    )


def neutral(inputs: Inputs) -> dict[str, Any]:
    """Input values with which each of the group's `colours` equals its texture input."""
    return {"emissive factor": _WHITE} if _only_glows(inputs) else _NEUTRAL


def read(inputs: Inputs, name: str, otherwise: float = 1.0) -> Term:
    """The term that feeds an input, or `otherwise` if the group has no such input."""
    return expressions.source_of(inputs[name]) if name in inputs else otherwise


def texture(inputs: Inputs, name: str) -> Term:
    """The term of a texture input. An absent or missing texture is white, as in MMD and Unity."""
    source = read(inputs, name)
    return source if isinstance(source, Port) and not expressions.missing_images(source) else 1.0


def colours(inputs: Inputs) -> dict[str, Term]:
    """The group's lit colour and then any shade colour, keyed by the name of its texture input."""
    if _is_mmd(inputs):
        ambient, diffuse = read(inputs, "ambient color"), read(inputs, "diffuse color")
        light = expressions.blend(
            1.0, expressions.blend(MMD_LIGHT, ambient, diffuse, "ADD"), 1.0, "DARKEN"
        )
        amount, image = read(inputs, "base tex fac"), texture(inputs, "base tex")
        return {"base tex": expressions.blend(amount, light, image, "MULTIPLY")}
    if _only_glows(inputs):
        glow = expressions.product(
            read(inputs, "emissive factor"), texture(inputs, "emissive texture")
        )
        return {"emissive texture": glow}
    return {
        image: expressions.product(_with_expression(inputs, factor), texture(inputs, image))
        for factor, image in (_MTOON_1 if "lit color" in inputs else _MTOON_0)
    }


def add_shade_texture(material: Any, image: Any) -> None:
    """Give a material from the glTF importer MToon's shade texture, mapped as its lit one is."""
    tree = material.node_tree
    shade = tree.nodes.new("ShaderNodeTexImage")
    shade.name, shade.label, shade.image = _SHADE_NODE, _SHADE_NODE, image
    shade.location = 0, max(each.location.y for each in tree.nodes) + 300
    if lit := next((each for each in tree.nodes if each.label == "BASE COLOR"), None):
        lit.name, shade.extension, shade.interpolation = _LIT_NODE, lit.extension, lit.interpolation
        for link in lit.inputs["Vector"].links:
            tree.links.new(link.from_socket, shade.inputs["Vector"])
        tree.nodes.active = lit  # Which Solid shading shows.


def _imported_tint(material: Any) -> Term:
    """From what Import Character stored on the material."""
    stored = material.get(SHADE_TINT)
    tint: Term = tuple(map(float, stored)) if np.shape(stored) == (3,) else 1.0
    nodes = material.node_tree.nodes if material.node_tree else {}
    lit, shade = (
        Port(node.outputs[0]) if node and getattr(node, "image", None) else 1.0
        for node in (nodes.get(_LIT_NODE), nodes.get(_SHADE_NODE))
    )
    return expressions.product(tint, _over(shade, lit)) if isinstance(shade, Port) else tint


def _over(shade: Term, lit: Term) -> Term:
    """The same is added to both, so that black in the light stays black in the shade."""
    shade, lit = (expressions.blend(1.0, each, 1e-3, "ADD") for each in (shade, lit))
    return expressions.blend(1.0, shade, lit, "DIVIDE")


def shade_tint(material: Any, inputs: Inputs) -> Term | None:
    """What the author multiplies the lit colour by in the shade. None if that changes nothing.

    For MMD it is the bottom of the toon ramp, and for MToon the shade colour over the lit one.
    Import Character stores that on the material, which then has no `inputs`.
    """
    tint = _imported_tint(material) if material else 1.0
    if _is_mmd(inputs):
        if (ramp := image_of(texture(inputs, "toon tex"))) and read(inputs, "toon tex fac") != 0:
            tint = tuple(textures.thumbnail(ramp)[:3, 0].mean(1).tolist())
    elif inputs and not _only_glows(inputs):
        (lit, lit_image), (shade, shade_image) = (
            (read(inputs, factor), texture(inputs, image))
            for factor, image in (_MTOON_1 if "lit color" in inputs else _MTOON_0)
        )
        if image_of(lit_image) != image_of(shade_image):
            lit, shade = (
                expressions.product(lit, lit_image),
                expressions.product(shade, shade_image),
            )
        tint = _over(shade, lit)
    return None if expressions.is_constant(tint) and np.min(tint) > NO_SHADE else tint


def sphere_map(inputs: Inputs) -> tuple[Term, Term]:
    """What an MMD sphere map multiplies the colour by, and what it adds to it."""
    image = texture(inputs, "sphere tex")
    if not isinstance(image, Port) or read(inputs, "sphere tex fac") == 0:
        return 1.0, 0.0
    mapping = expressions.source_of(Port(image.socket.node.inputs[0]))
    if not (isinstance(mapping, Port) and mapping.socket.name == "Sphere UV"):
        return 1.0, 0.0  # A second texture on other UVs, which MMD stores in the same slot.
    return (1.0, image) if read(inputs, "sphere mul/add") == 1 else (image, 0.0)


def image_of(term: Term | None) -> Any:
    """The image, if the term is an Image Texture node's output."""
    return getattr(term.socket.node, "image", None) if isinstance(term, Port) else None


def _with_expression(inputs: Inputs, name: str) -> Term:
    """An input, with what a VRM expression adds to it."""
    added = read(inputs, f"expression {name.removeprefix('lit ')} bind", 0.0)
    return expressions.blend(1.0, read(inputs, name), added, "ADD")


def alpha(inputs: Inputs) -> Term:
    """The group's alpha, with MToon's alpha mode and cutoff applied."""
    if _is_mmd(inputs):
        return expressions.product(read(inputs, "alpha"), texture(inputs, "base alpha"))
    mode = read(inputs, "alpha mode", -1)
    if mode == _OPAQUE:
        return 1.0
    image = texture(
        inputs, "lit color texture alpha" if "lit color" in inputs else "maintexturealpha"
    )
    whole = expressions.product(
        _with_expression(inputs, "lit color alpha"), read(inputs, "alpha"), image
    )
    if mode != _MASK:
        return whole
    return expressions.blend(
        expressions.blend(1.0, whole, read(inputs, "alpha cutoff"), "LESS_THAN"), 1.0, 0.0
    )


def missing_images(inputs: Inputs) -> list[str]:
    """The names of the images of the group's lit colour whose files cannot be read."""
    return expressions.missing_images(read(inputs, next(iter(colours(inputs)))))
