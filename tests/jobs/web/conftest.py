import bpy
import browsers
import pytest


@pytest.fixture(scope="module")
def browser():
    with browsers.chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, tmp_path):
    """Export the active character, and open its page."""

    def export_and_open(size=(660, 200), before="", device=(), **arguments):
        bpy.ops.sakuga.export_web(filepath=str(tmp_path / "page.html"), **arguments)
        return browsers.opened(browser, tmp_path / "page.html", size, before, **dict(device))

    return export_and_open
