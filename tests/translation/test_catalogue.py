"""Each catalogue against all that the source says. `make untranslated` lists what is missing."""

from collections import Counter
from string import Formatter

import bpy
import pytest
from sakuga import language
from sakuga.language import catalogue
from sakuga.messages import Message
from translation import drawing, wording

pytestmark = pytest.mark.parametrize("code", catalogue.languages())


@pytest.mark.slow
def test_every_label_tooltip_and_message_is_translated(code):
    lacking = wording.missing(code)
    assert not any(lacking), f"Add to language/{code}:\n{wording.as_toml(lacking)}"


def test_no_entry_is_unused_repeated_or_empty(code):
    assert not wording.unused(code)
    for tables in zip(*catalogue.files(code), strict=True):
        counts = Counter(english for table in tables for english in table)
        assert not [english for english, count in counts.items() if count > 1]
        assert not [english for table in tables for english in table if not table[english]]


def test_a_translation_shows_each_blank_once(code):
    for table in catalogue.of(code):
        for english, text in table.items():
            blanks = [each[1:] for each in Formatter().parse(text) if each[1] is not None]
            assert not any(spec or conversion for _, spec, conversion in blanks), english
            shown = sorted(int(name or place) for place, (name, _, _) in enumerate(blanks))
            assert shown == list(range(english.count("{}"))), english
            text.format(*shown)  # It fails if numbered and plain blanks are mixed.


def test_the_labels_that_the_panels_compute_are_translated(code):
    drawn = drawing.everything().by_sakuga
    assert {"Shade {}", "Left Fingers", "Upper Arm"} <= drawn
    assert not [text for text in drawn if text and not language.translate(text, code)]


def test_blenders_own_words_cannot_displace_a_label(code):
    labels = {(context, text) for context, text, _ in wording.registered()}
    assert {(language.CONTEXT, text) for text in ("Build", "Spin", "Air", "Lines")} <= labels
    assert labels - {("*", "")} - {(language.CONTEXT, "")} <= language.for_blender(code).keys()


@pytest.mark.skipif(not bpy.app.build_options.international, reason="The module has no languages")
def test_blender_shows_each_registered_text_as_the_catalogue_has_it(code, monkeypatch):
    locale = next(each for each in bpy.app.translations.locales if each.startswith(code))
    monkeypatch.setattr(bpy.context.preferences.view, "language", locale)
    known = catalogue.of(code).interface
    for context, text, _ in wording.registered():
        if text and context == language.CONTEXT:
            assert bpy.app.translations.pgettext_iface(text, context) == known[text]
    assert language.report(Message("Select a mesh")) == catalogue.of(code).messages["Select a mesh"]
