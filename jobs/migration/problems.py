"""Format 1 stored a result's problem as finished English, and format 2 stores a message's JSON."""

from bpy.types import ID

from ... import properties
from ...messages import from_json, to_json
from ...properties.results import BakeRecord


def upgrade(block: ID) -> None:
    """A problem that has names in it stays in English until its result is next checked."""
    settings = properties.root(block)
    names = filter(settings.is_property_set, type(settings).__annotations__)
    for record in (settings, *(getattr(settings, name) for name in names)):
        if isinstance(record, BakeRecord) and record.problem:
            record.problem = to_json(from_json(record.problem))
