"""The manual against the product."""

import ast
import re

import bpy
import manual
import pytest
from scenes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHARED = {"rna_type", "frame_start", "frame_end", "step"}


def names_in(text):
    return set(re.findall(r"`(\w+)`", text))


def arguments_of(operator, hidden=True):
    arguments = getattr(bpy.ops.sakuga, operator).get_rna_type().properties
    return {each.identifier for each in arguments if hidden or not each.is_hidden} - SHARED


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_scripting_page_has_each_operator_in_a_row_with_its_own_arguments():
    table = (ROOT / "docs/scripting.md").read_text("utf-8").partition("## Operators")[2]
    rows = re.findall(r"^\|.*\|(.*)\|(.*)\|$", table, re.MULTILINE)
    listed = {name: names_in(given) for operators, given in rows for name in names_in(operators)}
    assert sorted(listed) == dir(bpy.ops.sakuga)
    for operator, given in listed.items():
        assert arguments_of(operator, hidden=False) <= given <= arguments_of(operator), operator


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_calls_in_a_page_are_to_real_operators_with_real_arguments(page):
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    calls = (each for block in blocks for each in ast.walk(ast.parse(block)))
    for call in (each for each in calls if isinstance(each, ast.Call)):
        if found := re.fullmatch(r"(?:bpy\.ops\.)?sakuga\.(\w+)", ast.unparse(call.func)):
            assert {each.arg for each in call.keywords} - SHARED <= arguments_of(found[1])


def test_each_panel_that_has_controls_opens_a_page_of_the_built_manual(tmp_path):
    manual.build(tmp_path)
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if name.startswith("SAKUGA_PT_")]
    groups = {getattr(panel, "bl_parent_id", "") for panel in panels}
    pages = [panel.manual_page for panel in panels if panel.__name__ not in groups]
    assert len(pages) >= 14
    for page in pages:
        html = (tmp_path / f"{page}.html").read_text("utf-8")
        assert "<ol>" in html, f"{page} has no numbered steps"
        (picture, *_) = re.findall(r'<img [^>]*src="([^"]+)"', html)
        assert (tmp_path / picture).is_file()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(\w+\.md)\)", PAGES[0].read_text("utf-8"))
    assert {page.name for page in PAGES[1:]} <= set(listed)
