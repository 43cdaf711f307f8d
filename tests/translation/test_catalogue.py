"""Each catalogue against all that the source says. `make untranslated` lists what is missing."""

from collections import Counter

import bpy
import pytest
from sakuga import language
from sakuga.language import catalogue, templates
from translation import drawing, sources, wording

pytestmark = pytest.mark.parametrize("code", catalogue.languages())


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
            shown = sorted(number for number, _ in templates.blanks(text))
            assert shown == list(range(english.count("{}"))), english


@pytest.mark.parametrize("outer", ["{}", "Removed the sway; {}", "Cloth of 'Cape': {}"])
def test_each_message_is_read_as_its_own_template_and_keeps_its_names(code, outer):
    known = catalogue.of(code).messages
    translate = templates.Translator(catalogue.of(code))
    around, misread = translate(outer.format("0")).replace("0", "{}"), {}
    for english, text in known.items():
        given, shown = [], []
        for number, is_name in enumerate(templates.Template(english, text).is_name):
            name = f"Hair {number}, Head"
            given.append(name if is_name else f"{number} mesh objects")
            shown.append(name if is_name else known["{} mesh objects"].format(number))
        message = outer.format(english.format(*given))
        if translate(message) != around.format(text.format(*shown)):
            misread[message] = translate(message)
    assert not misread


def test_a_name_or_path_without_quotes_is_marked_to_be_kept(code):
    messages, unquoted = catalogue.of(code).messages, sources.of_sakuga().unquoted_names()
    assert ("Wrote {}", 0) in unquoted
    for english, number in unquoted:
        assert templates.Template(english, messages[english]).is_name[number], english


def test_all_that_the_panels_put_together_is_understood(code):
    translator, drawn = templates.Translator(catalogue.of(code)), drawing.everything().by_sakuga
    assert {"Shade 1", "Left Fingers", "Upper Arm"} <= drawn
    assert not [text for text in drawn if translator.read(text).unknown]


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
    assert language.report("Select a mesh") == catalogue.of(code).messages["Select a mesh"]
