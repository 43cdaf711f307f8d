"""Text for the user, kept as an English template and its arguments until it is shown."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, init=False)
class Message:
    """A template with a `{}` for each argument. `str()` gives the English.

    An argument that is a Message is translated with it. Any other is a name, a path or a number,
    and is shown as it is.
    """

    template: str
    args: tuple["Message | str", ...]

    def __init__(self, template: str, *args: object) -> None:
        parts = tuple(each if isinstance(each, Message) else format(each) for each in args)
        object.__setattr__(self, "template", template)
        object.__setattr__(self, "args", parts)

    def __str__(self) -> str:
        return self.render(lambda template: template)

    def render(self, translate: Callable[[str], str]) -> str:
        """The finished text, with every template passed through `translate`."""
        parts = [
            each.render(translate) if isinstance(each, Message) else each for each in self.args
        ]
        template = translate(self.template)
        return template.format(*parts) if parts else template


Text = Message | str
"""A message, or its template as a string literal."""


def as_message(text: Text, *args: object) -> Message:
    return text if isinstance(text, Message) else Message(text, *args)


def counted(number: int, noun: str) -> Message:
    """A number and a noun that agrees with it: "1 bone", "1,200 bones"."""
    template = "{} " + (noun if number == 1 else f"{noun}s")
    return Message(template, f"{number:,}")


def quoted(name: str) -> Message:
    return Message("'{}'", name)


def joined(items: Iterable[Message]) -> Message:
    """The items, with commas between them."""
    return _join("{}, {}", list(items))


def joined_clauses(clauses: Iterable[Message | None]) -> Message:
    """The clauses that are not None, with semicolons between them."""
    return _join("{}; {}", list(filter(None, clauses)))


def _join(pair: str, parts: list[Message]) -> Message:
    """Joins the two halves, so that a long list does not nest deeply."""
    if len(parts) < 2:
        return parts[0] if parts else Message("")
    half = len(parts) // 2
    return Message(pair, _join(pair, parts[:half]), _join(pair, parts[half:]))


def to_json(message: Message | None) -> str:
    """A list of the template and its arguments, to be stored. It is empty for None."""
    if message is None:
        return ""
    return json.dumps(message, ensure_ascii=False, default=lambda each: [each.template, *each.args])


def from_json(text: str) -> Message | None:
    """The inverse of `to_json`. Plain English, which linked data may hold, becomes a template."""

    def decode(value: Any) -> Any:
        return Message(*map(decode, value)) if isinstance(value, list) else value

    if text.startswith('["'):
        return decode(json.loads(text))
    return Message(text) if text else None
