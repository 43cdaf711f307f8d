import inks
import pytest


@pytest.fixture(autouse=True)
def _even_black_lines(request, scene):
    """Widths are measured on even black lines. The default look has modules of its own."""
    if not getattr(request.module, "DEFAULT_LOOK", False):
        inks.use_plain_look()
