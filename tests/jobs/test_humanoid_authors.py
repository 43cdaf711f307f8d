"""The humanoid map that a model's author gave it comes before names and shape."""

import bpy
import pytest
from sakuga.jobs import humanoid as job

sakuga = bpy.ops.sakuga


def shown(rig, **options):
    sakuga.humanoid_find(**options)
    return {part.name: part.bone for part in rig.sakuga.humanoid.parts if part.bone}


def test_the_authors_map_ranks_between_corrections_and_names(mannequin):
    job.store_author_roles(mannequin, {"head": "neck", "jaw": "head", "leftToes": "gone"}, 1)
    mannequin.data.bones["neck"].name = "首筋"
    assert shown(mannequin)["head"] == "首筋"
    sakuga.humanoid_assign(role="head", bone="head")
    assert shown(mannequin)["head"] == "head"
    assert shown(mannequin, reset=True)["head"] == "首筋"


@pytest.mark.parametrize(("version", "role"), [(0, "thumb_1.L"), (1, "thumb_2.L")])
def test_the_thumb_is_read_by_the_files_version(mannequin, version, role):
    job.store_author_roles(mannequin, {"leftThumbProximal": "toe.L"}, version)
    assert shown(mannequin)[role] == "toe.L"
