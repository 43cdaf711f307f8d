"""The manual against the product."""

import re

import bpy
import pytest
from scenes import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHARED = {"rna_type", "frame_start", "frame_end", "step"}


def test_the_scripting_page_has_every_operator_and_argument():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/scripting.md").read_text("utf-8")))
    for operator in dir(bpy.ops.sakuga):
        arguments = getattr(bpy.ops.sakuga, operator).get_rna_type().properties
        shown = {each.identifier for each in arguments if not each.is_hidden}
        assert {operator, *shown} - SHARED <= named


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_pictures_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert not [link for link in links if not (page.parent / link).exists()]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/(\w+\.md)\)", PAGES[0].read_text("utf-8"))
    assert {page.name for page in PAGES[1:]} <= set(listed)
