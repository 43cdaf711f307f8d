"""All that Sakuga says, and what a catalogue lacks of it."""

import inspect
import json
import re
from functools import cache
from typing import NamedTuple

import bpy
import loader
from sakuga.jobs.crowd import environment
from sakuga.jobs.update import kinds
from sakuga.language import catalogue, translate
from translation import drawing, extract


class Wording(NamedTuple):
    """Each table is from a text to the place where it was found."""

    interface: dict
    messages: dict


def classes():
    """All that Sakuga has registered."""
    bases = (bpy.types.Operator, bpy.types.Panel, bpy.types.Menu, bpy.types.PropertyGroup)
    found, waiting = [], list(bases)
    while waiting:
        found += (below := waiting.pop().__subclasses__())
        waiting += below
    ours = (each for each in found if each.__module__.startswith(loader.MODULE))
    return [each for each in dict.fromkeys(ours) if each.is_registered]


def registered():
    """Each label and tooltip that Blender holds for Sakuga: its context, its text and a file."""
    default = bpy.app.translations.contexts.default
    for cls in classes():
        module, rna = cls.__module__.removeprefix(f"{loader.MODULE}."), cls.bl_rna
        place = f"{module.replace('.', '/')}.py"
        if issubclass(cls, bpy.types.Operator):
            rna = getattr(bpy.ops.sakuga, cls.bl_idname.partition(".")[2]).get_rna_type()
            yield rna.translation_context, rna.name, place
            yield default, rna.description, place
        elif not issubclass(cls, bpy.types.PropertyGroup):
            yield getattr(cls, "bl_translation_context", default), cls.bl_label, place
            continue
        # From 5.3, the `name` that Blender gives every group also counts as a runtime property.
        is_named = any("name" in inspect.get_annotations(base) for base in cls.__mro__)
        for each in rna.properties:
            if each.is_runtime and (is_named or each.identifier != "name"):
                for item in (each, *getattr(each, "enum_items", ())):
                    if item.name != each.identifier:
                        yield each.translation_context, item.name, place
                    yield default, item.description, place


@cache
def of_sakuga():
    source, drawn = extract.of_sakuga(), drawing.everything()
    interface = dict.fromkeys(drawn.by_blender, "panels") | extract.labels(source)
    interface |= {text: place for _, text, place in registered()}
    # Some labels become templates only when the code runs.
    results = (kind.label for kind in kinds.KINDS)
    messages = dict.fromkeys((*results, *environment.TARGETS), "jobs")
    messages |= dict.fromkeys(drawn.by_sakuga, "panels") | extract.templates(source)
    return Wording(_worded(interface), {text: place for text, place in messages.items() if text})


def missing(language):
    """What the catalogue lacks. A plain message may be served by the label of the same words."""
    said, known = of_sakuga(), catalogue.of(language)
    return Wording(
        {text: place for text, place in said.interface.items() if text not in known.interface},
        {text: place for text, place in said.messages.items() if not translate(text, language)},
    )


def unused(language):
    pairs = zip(catalogue.of(language), of_sakuga(), strict=True)
    return [text for known, said in pairs for text in known if text not in said]


def as_toml(wording):
    """Entries to paste into a catalogue, and fill in."""
    lines = []
    for title, table in wording._asdict().items():
        lines += [f"[{title}]"] * bool(table)
        for text, place in sorted(table.items(), key=lambda pair: pair[1]):
            lines.append(f'{json.dumps(text, ensure_ascii=False)} = ""  # {place}')
    return "\n".join(lines)


def _worded(table):
    return {text: place for text, place in table.items() if re.search("[A-Za-z]", text)}
