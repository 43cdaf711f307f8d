"""Finished messages in Japanese, and the places at which they reach the user."""

import unicodedata

import bpy
import pytest
import scenes
from sakuga import language
from sakuga.language import catalogue
from sakuga.language.templates import Translator
from sakuga.language.wrapping import wrap
from sakuga.operators.base import JobOperator
from sturdiness import studio
from translation import drawing, sources


@pytest.fixture
def japanese(monkeypatch):
    """Blender's module has no languages to choose from."""
    monkeypatch.setattr(language, "current", lambda: "ja")


@pytest.mark.parametrize(
    ("english", "expected"),
    [
        ("Baked 1 bone over 1,200 frames", "ボーン1本を1,200フレーム分ベイクしました"),
        (
            "Baked 2 props, 1 rope over 24 frames; 'Rope' is too short: give it Slack",
            "小物2個、ロープ1本を24フレーム分ベイクしました。"
            "「Rope」が短すぎます。「たるみ」を付けてください",
        ),
        (
            "'Hair' needs 2,001 swaying bones, over the limit of 2,000: disable a group",
            "「Hair」の揺れボーン数が2,001で、上限の2,000を超えています。グループを無効にしてください",
        ),
        (
            "Set up Hair (3 bones), Skirt (1 bone) and 15 colliders",
            "Hair（ボーン3本）、Skirt（ボーン1本）とコライダー15個を設定しました",
        ),
        (
            "Paired 9 bones; no partner for Hips, Head, Tail",
            "ボーン9本を対応付けました。対応するボーンなし：Hips, Head, Tail",
        ),
        ("Found 5 contacts", "接地5か所を検出しました"),
        ("2 tones on 6 mesh objects", "メッシュオブジェクト6個を2段階に塗り分けました"),
        ("'Skirt' moves like long hair", "「Skirt」を長い髪の動きにしました"),
        ("Head is now 'Head'", "頭を「Head」にしました"),
        ("Moved 'Bob's {0}; 3 frames'", "「Bob's {0}; 3 frames」を動かしました"),
        ("Wrote /made in Japan/Hair, end.svg", "/made in Japan/Hair, end.svg を書き出しました"),
        ("Reading Walk: 3 of 24", "Walk を読み込み中：3 / 24"),
        ("'Goal' is out of reach: 1.5e-05 left", "「Goal」に届きません（残り1.5e-05）"),
        ("Removed the sway; from a later release", "揺れものを削除しました。from a later release"),
        ("", ""),
    ],
)
def test_parts_are_translated_and_names_are_not(japanese, english, expected):
    assert language.report(english) == expected


def test_english_is_passed_on_without_a_catalogue(monkeypatch):
    monkeypatch.delattr(catalogue, "of")
    assert language.report("Removed the sway") == "Removed the sway"


@pytest.mark.parametrize("off", ["interface", "tooltips", "reports"])
def test_each_switch_of_the_preferences_stops_only_its_own_kind(japanese, monkeypatch, off):
    monkeypatch.setattr(bpy.context.preferences.view, f"use_translate_{off}", False)
    kinds = {"interface": language.label, "tooltips": language.tooltip, "reports": language.report}
    assert [kind for kind, show in kinds.items() if show("Select a mesh").isascii()] == [off]


def test_an_error_and_a_poll_reach_the_user_in_japanese(japanese):
    with pytest.raises(RuntimeError, match="アーマチュアを選択してください"):
        bpy.ops.sakuga.sway_bake()
    studio.load(studio.file_after())
    studio.aim("ik_solve")
    with pytest.raises(RuntimeError, match="「Hero」に「Hair」というボーンがありません"):
        bpy.ops.sakuga.ik_solve(bone="Hair", target="Target")


def test_no_report_poll_or_formatted_label_goes_past_the_language():
    assert not sources.of_sakuga().untranslated_calls()
    assert not [text for text in sources.of_sakuga().labels() if "{}" in text], "Use `caption`"


def reports_of(operators):
    said = set()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(JobOperator, "_tell", lambda _, __, text: said.add(text))
        for operator in operators:
            studio.load(studio.file_after(*studio.run_of(operator)[:-1]))
            studio.aim(operator)
            if getattr(studio.sakuga, operator).poll():
                studio.run(operator)
    return said


def test_what_the_operators_really_report_is_understood():
    quick = [name for name in studio.OPERATORS if not studio.use_of(name).is_slow]
    said, translator = reports_of(quick), Translator(catalogue.of("ja"))
    assert len(said) > 0.8 * len(quick)
    assert not [text for text in said if translator.read(text).unknown]


@pytest.mark.skipif(not bpy.app.build_options.international, reason="The module has no languages")
def test_every_operator_works_while_blender_gives_new_data_japanese_names(monkeypatch):
    monkeypatch.setattr(bpy.context.preferences.view, "language", "ja_JP")
    monkeypatch.setattr(bpy.context.preferences.view, "use_translate_new_dataname", True)
    assert not bpy.app.translations.pgettext_data("Geometry").isascii()
    assert len(reports_of(studio.OPERATORS)) > 0.8 * len(studio.OPERATORS)


def test_a_panel_translates_a_stored_problem_and_not_a_pinned_bone(japanese):
    studio.load(studio.file_after("sway_setup"))
    rig = scenes.select(bpy.data.objects["Hero"])
    rig.data.bones["hand.R"].name = "Hair"
    bpy.ops.sakuga.puppet_pin(bone="Hair")
    rig.sakuga.sway.auto_update, rig.sakuga.sway.problem = True, "Moved 'Hair'"
    final = [each["text"] for each in drawing.sidebar() if each.get("translate") is False]
    assert {"Hair", "「Hair」を動かしました"} <= set(final)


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


def test_the_search_finds_a_message_however_it_is_put_together(tmp_path):
    (tmp_path / "panels").mkdir()
    (path := tmp_path / "panels" / "new.py").write_text(
        "def refuse(name, remedy):\n"
        "    raise SakugaError(f\"'{name}' is odd: {remedy}\")\n"
        "def job(layout, obj, many):\n"
        "    refuse(obj.name, 'retry')\n"
        "    text = f\"{'Grew' if many else 'Shrank'} {counted(many, 'leaf')}\"\n"
        "    text += '; all is well'\n"
        "    obj.note = 'kept for later'\n"
        "    for word in ('Up', 'Down'):\n"
        "        layout.label(text=word)\n"
        "    return Report(text)\n"
    )
    source = sources.Source([path])
    assert set(source.labels()) == {"Up", "Down"}
    assert set(source.messages()) == {
        *("'{}' is odd: {}", "retry", "Grew {}", "Shrank {}", "{} leafs", "all is well", "{}; {}")
    }
    assert set(source.strays({})) == {"kept for later"}
