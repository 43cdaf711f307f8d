"""The interface's language. All other layers use English, and call this to show a message."""

import inspect
from functools import cache
from typing import Any

import bpy

from ..messages import Message
from . import catalogue

_blender: Any = bpy.app.translations

CONTEXT = "Sakuga"
"""In any other context Blender's own word wins, and its "Build" or "Spin" is not Sakuga's."""


def label(message: Message) -> str:
    """The translated text, for a layout item that is drawn with `translate=False`."""
    return _shown(message, "use_translate_interface")


def tooltip(message: Message) -> str:
    return _shown(message, "use_translate_tooltips")


def report(message: Message) -> str:
    return _shown(message, "use_translate_reports")


def current() -> str:
    return _blender.locale.partition("_")[0]


def _shown(message: Message, switch: str) -> str:
    language = current()
    if language in catalogue.languages() and getattr(bpy.context.preferences.view, switch):
        return message.render(lambda template: translate(template, language) or template)
    return str(message)


def translate(template: str, language: str) -> str | None:
    """The catalogue's entry for a template, or else for the label with the same words."""
    return catalogue.of(language).messages.get(template) or _labels(language).get(template.lower())


@cache
def _labels(language: str) -> dict[str, str]:
    """The labels' translations by their English in lower case, as messages quote them."""
    return {english.lower(): text for english, text in catalogue.of(language).interface.items()}


def adopt(cls: type) -> type:
    """Set Sakuga's translation context on a class and its properties, before it is registered."""
    cls.bl_translation_context = CONTEXT  # type: ignore[attr-defined]
    package = __name__.rpartition(".")[0]
    for base in (each for each in cls.__mro__ if each.__module__.startswith(package)):
        for declared in inspect.get_annotations(base).values():
            if isinstance(declared, bpy.props._PropertyDeferred):  # type: ignore[attr-defined]
                declared.keywords["translation_context"] = CONTEXT
    return cls


def for_blender(language: str) -> dict[tuple[str, str], str]:
    contexts = _blender.contexts
    return {
        (context, english): text
        for english, text in catalogue.of(language).interface.items()
        for context in (contexts.default, contexts.operator_default, CONTEXT)
    }


def register() -> None:
    tables = {language: for_blender(language) for language in catalogue.languages()}
    _blender.register(__name__, tables)


def unregister() -> None:
    _blender.unregister(__name__)
