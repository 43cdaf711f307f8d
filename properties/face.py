"""The regions of a head that a user can mark. They are stored on the mesh, as attributes."""

from ..solvers.cel.head_mesh import Region

REGIONS = [
    (region.name, label, description, region.value)
    for region, label, description in (
        (Region.FACE, "Face Skin", "Shaded as one shape that follows the head"),
        (Region.FEATURE, "Eyes, Mouth", "Also brows and blush: lightly shaded, and without lines"),
        (Region.HAIR, "Hair", "Gets the highlight ring"),
        (Region.NONE, "None of These", "Shaded and inked like the rest of the body"),
    )
]
