"""Renders the manual's pages as HTML in `manual`, which the panels' help buttons open."""

import re
import shutil
from pathlib import Path

import markdown

ROOT = Path(__file__).resolve().parents[1]
PAGE = """<!doctype html>
<meta charset="utf-8">
<title>{title}</title>
<style>
  body {{ max-width: 50rem; margin: 2rem auto; padding: 0 1rem; font: 1rem/1.5 sans-serif }}
  img {{ max-width: 100% }}
  pre {{ overflow-x: auto; padding: 0.8rem; background: #f3f3f3 }}
  table {{ border-collapse: collapse }}
  th, td {{ padding: 0.3rem 0.6rem; border: 1px solid #ccc; text-align: left; vertical-align: top }}
</style>
{body}
"""


def build(folder):
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "pictures").mkdir(parents=True)
    for page in (ROOT / "docs").glob("*.md"):
        text = re.sub(r"\]\((\w+)\.md", r"](\1.html", page.read_text("utf-8"))
        body = markdown.markdown(text, extensions=["tables", "fenced_code", "toc"])
        title = text.partition("\n")[0].removeprefix("# ")
        (folder / f"{page.stem}.html").write_text(PAGE.format(title=title, body=body), "utf-8")
        for picture in re.findall(r"\]\((pictures/[^)]+)\)", text):
            shutil.copy(page.parent / picture, folder / picture)
