"""The base of the operators that read motion files."""

from pathlib import Path

import bpy
from bpy.props import CollectionProperty, StringProperty
from bpy.types import OperatorFileListElement

from .base import OnFile


class OnMotionFiles(OnFile):
    """An operator that is given one file, or several in a folder."""

    filepath: StringProperty(name="File", subtype="FILE_PATH", options={"SKIP_SAVE"})
    directory: StringProperty(name="Folder", subtype="DIR_PATH", options={"SKIP_SAVE"})
    files: CollectionProperty(type=OperatorFileListElement, options={"SKIP_SAVE", "HIDDEN"})
    filter_glob: StringProperty(default="*.vmd;*.vrma;*.bvh;*.fbx;*.glb;*.gltf", options={"HIDDEN"})

    def paths(self) -> list[Path]:
        names = [Path(self.directory, each.name) for each in self.files if each.name]
        return [Path(bpy.path.abspath(str(each))) for each in names or [self.filepath]]
