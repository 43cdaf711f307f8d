"""Messages in English and Japanese, and the places at which they reach the user."""

import ast
import re
import unicodedata
from pathlib import Path

import bpy
import pytest
import scenes
from sakuga import language
from sakuga.errors import SakugaError, check_size
from sakuga.jobs import migration
from sakuga.jobs.core.runner import Report
from sakuga.language import catalogue
from sakuga.language.wrapping import wrap
from sakuga.messages import Message, counted, from_json, joined, joined_clauses, quoted, to_json
from sakuga.operators.base import JobOperator
from sturdiness import studio
from translation import drawing, extract, wording


@pytest.fixture
def japanese(monkeypatch):
    """Blender's module has no languages to choose from."""
    monkeypatch.setattr(language, "current", lambda: "ja")


@pytest.mark.parametrize(
    ("message", "english", "translated"),
    [
        (
            Message("Baked {} over {}", counted(1, "bone"), counted(1200, "frame")),
            "Baked 1 bone over 1,200 frames",
            "ボーン1本を1,200フレーム分ベイクしました",
        ),
        (
            joined_clauses(
                [
                    Message("Set up {}", joined([counted(2, "prop"), counted(1, "rope")])),
                    None,
                    Message("no partner for {}", "Hips, Head"),
                ]
            ),
            "Set up 2 props, 1 rope; no partner for Hips, Head",
            "小物2個、ロープ1本を設定しました。対応するボーンなし：Hips, Head",
        ),
        (
            Message("'{}' moves like {}", "Skirt", Message("long hair")),
            "'Skirt' moves like long hair",
            "「Skirt」を長い髪の動きにしました",
        ),
        (
            Message("{} is now '{}'", Message("Head"), "Head"),
            "Head is now 'Head'",
            "頭を「Head」にしました",
        ),
        (
            Message("Moved '{}'", "Bob's {0}; 3 frames"),
            "Moved 'Bob's {0}; 3 frames'",
            "「Bob's {0}; 3 frames」を動かしました",
        ),
        (
            Message("Not in {} yet", counted(2, "file")),
            "Not in 2 files yet",
            "Not in ファイル2個 yet",
        ),
        (Message(""), "", ""),
    ],
)
def test_parts_are_translated_and_names_are_not(japanese, message, english, translated):
    assert (str(message), language.report(message)) == (english, translated)
    assert {from_json(to_json(message))} == {message}


def test_a_very_long_list_can_be_shown_and_stored():
    names = [str(number) for number in range(5000)]
    assert str(from_json(to_json(joined(map(quoted, names))))) == str(names)[1:-1]


def test_a_limit_is_explained_in_both_languages(japanese):
    english = "'Hair' needs 2,001 swaying bones, over the limit of 2,000: disable a group"
    with pytest.raises(SakugaError, match=english) as raised:
        check_size(quoted("Hair"), 2001, 2000, "swaying bones", "disable a group")
    assert language.report(raised.value.message) == (
        "「Hair」の揺れボーン数が2,001で、上限の2,000を超えています。グループを無効にしてください"
    )


def test_only_a_warning_that_is_there_makes_a_report_a_warning():
    report = Report("Moved '{}'", "Hand").with_notes(Message("a note")).with_warnings(None)
    assert (str(report.message), report.warning) == ("Moved 'Hand'; a note", False)
    assert report.with_warnings(Message("a warning")).with_notes(None).warning


def test_english_is_passed_on_without_a_catalogue(monkeypatch):
    monkeypatch.delattr(catalogue, "of")
    assert language.report(Message("Removed the sway")) == "Removed the sway"


@pytest.mark.parametrize("off", ["interface", "tooltips", "reports"])
def test_each_switch_of_the_preferences_stops_only_its_own_kind(japanese, monkeypatch, off):
    monkeypatch.setattr(bpy.context.preferences.view, f"use_translate_{off}", False)
    kinds = {"interface": language.label, "tooltips": language.tooltip, "reports": language.report}
    message = Message("Select a mesh")
    assert [kind for kind, show in kinds.items() if show(message).isascii()] == [off]


def test_an_error_and_a_poll_reach_the_user_in_japanese(japanese):
    with pytest.raises(RuntimeError, match="アーマチュアを選択してください"):
        bpy.ops.sakuga.sway_bake()
    studio.load(studio.file_after())
    studio.aim("ik_solve")
    with pytest.raises(RuntimeError, match="「Hero」に「Hair」というボーンがありません"):
        bpy.ops.sakuga.ik_solve(bone="Hair", target="Target")


def test_no_report_or_poll_goes_past_the_language():
    for path, name, call in extract.calls(extract.of_sakuga()):
        is_own = ast.unparse(call.func).startswith(("self.", "cls."))
        if is_own and name in ("report", "poll_message_set"):
            assert ast.unparse(call.args[-1]).startswith("language."), path


def test_no_text_is_put_together_before_it_is_translated():
    assert not extract.malformed(extract.of_sakuga()), "Pass a literal, and an argument per blank"


def test_no_prose_is_outside_a_template_or_a_label():
    labels = wording.of_sakuga().interface
    strays = {
        text: path
        for text, path in extract.stray_prose(extract.of_sakuga()).items()
        if not any(map(re.compile(re.escape(text).replace(r"\{\}", ".+")).fullmatch, labels))
    }
    assert not strays, "Make each a `Message`"


def names_in_file():
    """The names of data-blocks, bones and sway groups."""
    groups = [bpy.data.objects, bpy.data.actions, bpy.data.materials]
    groups += [each.bones for each in bpy.data.armatures]
    groups += [obj.sakuga.sway.groups for obj in bpy.data.objects]
    return {each.name for group in groups for each in group}


def reports_of(operators):
    """The messages that the operators report, and the names that those may have in them."""
    said, names = set(), set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JobOperator, "_tell", lambda _, __, message: said.add(message))
        for operator in operators:
            studio.load(studio.file_after(*studio.run_of(operator)[:-1]))
            studio.aim(operator)
            if getattr(studio.sakuga, operator).poll():
                studio.run(operator)
            names |= names_in_file()
    return said, names


def english_in(message, names):
    """The templates that have no translation, and the words that are in no name or path."""
    if not language.translate(message.template, "ja"):
        yield message.template
    for before, part in zip(message.template.split("{}"), message.args, strict=False):
        if isinstance(part, Message):
            yield from english_in(part, names)
        elif not before.endswith("'") and not Path(part).is_absolute():
            words = (each for each in part.split(", ") if re.search("[A-Za-z]{2}", each))
            yield from (each for each in words if each not in names)


def test_what_the_operators_really_report_has_no_english_left_but_names():
    quick = [name for name in studio.OPERATORS if not studio.use_of(name).is_slow]
    said, names = reports_of(quick)
    assert len(said) > 0.8 * len(quick)
    assert not [(str(each), left) for each in said for left in english_in(each, names)]


@pytest.mark.skipif(not bpy.app.build_options.international, reason="The module has no languages")
def test_every_operator_works_while_blender_gives_new_data_japanese_names(monkeypatch):
    monkeypatch.setattr(bpy.context.preferences.view, "language", "ja_JP")
    monkeypatch.setattr(bpy.context.preferences.view, "use_translate_new_dataname", True)
    assert not bpy.app.translations.pgettext_data("Geometry").isascii()
    assert len(reports_of(studio.OPERATORS)[0]) > 0.8 * len(studio.OPERATORS)


def test_a_panel_translates_a_stored_problem_and_not_a_pinned_bone(japanese):
    studio.load(studio.file_after("sway_setup"))
    rig = scenes.select(bpy.data.objects["Hero"])
    rig.data.bones["hand.R"].name = "Hair"
    bpy.ops.sakuga.puppet_pin(bone="Hair")
    rig.sakuga.sway.auto_update, rig.sakuga.sway.problem = (
        True,
        to_json(Message("Moved '{}'", "Hair")),
    )
    final = [each["text"] for each in drawing.sidebar() if each.get("translate") is False]
    assert {"Hair", "「Hair」を動かしました"} <= set(final)


def test_a_problem_in_plain_english_is_shown_until_it_is_migrated(japanese):
    studio.load(studio.file_after("sway_setup"))
    settings = scenes.select(bpy.data.objects["Hero"]).sakuga
    settings.sway.auto_update, settings.sway.problem = True, "Moved '{Hair'"
    assert "Moved '{Hair'" in [each.get("text") for each in drawing.sidebar()]
    settings.version, settings.sway.problem = 1, "Out of date"
    migration.run()
    assert settings.sway.problem == '["Out of date"]'


def columns(text):
    return sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)


@pytest.mark.parametrize("room", [16, 21, 26])
def test_lines_fit_lose_nothing_and_keep_punctuation_with_its_word(room):
    for text in catalogue.of("ja").messages.values():
        lines = wrap(text, lambda line: columns(line) <= room)
        assert "".join(lines).replace(" ", "") == text.replace(" ", "")
        assert max(map(columns, lines)) <= room
        if room == 26:
            assert not [line for line in lines[1:] if line[0] in "、。」）ー"], text
            assert not [line for line in lines if line[-1] in "「（"], text


def test_lines_break_between_words_and_a_word_that_is_too_long_is_cut():
    def lines(text):
        return wrap(text, lambda line: columns(line) <= 14)

    assert lines("Select the character to move") == ["Select the", "character to", "move"]
    assert lines("先にアーマチュアを選択") == ["先に", "アーマチュアを", "選択"]
    assert lines("'mixamorig:LeftHand' moved") == ["'mixamorig:Lef", "tHand' moved"]


def test_the_extractor_finds_templates_and_what_cannot_be_translated():
    source = (
        "raise SakugaError('Grew {}' if many else 'Shrank {}', counted(many, 'bone'))\n"
        "layout.label(text='Up')\n"
        "Report('Left {}', 'it alone')\n"
        "Report(f'Moved {name}')\n"
        "Message('Moved ' + name)\n"
        "Report('Done', True)\n"
        "layout.label(text=f'Shade {number}')\n"
    )
    trees = {"panels/new.py": ast.parse(source)}
    assert set(extract.labels(trees)) == {"Up"}
    assert set(extract.templates(trees)) == {
        *("Grew {}", "Shrank {}", "{} bone", "{} bones", "Left {}", "Done")
    }
    assert set(extract.stray_prose(trees)) == {"it alone"}
    assert sorted(extract.malformed(trees)) == [f"panels/new.py:{line}" for line in range(4, 8)]
