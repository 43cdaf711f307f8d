import pytest
import scenes
from lit_balls import SIZE


@pytest.fixture
def front():
    """A view in which the unit sphere just fits."""
    return scenes.camera(size=(SIZE, SIZE), type="ORTHO", ortho_scale=2)
