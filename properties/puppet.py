"""The puppet's settings, on the rig."""

from bpy.props import StringProperty
from bpy.types import PoseBone

from . import bones
from .base import Settings
from .common import SETTING, switch


class PuppetSettings(Settings):
    attribute = "puppet"

    physics: switch("Physics", "Let the rig's sway groups swing while you drag", True)
    has_own_pins: switch("Own Pins", "Use the joints that were pinned here, in place of the feet")
    pins: StringProperty(name="Pins", description="The pinned bones' numbers", **SETTING)

    def bones(self) -> list[PoseBone]:
        """The pinned bones that the rig still has."""
        known, numbers = bones.by_uid(self.id_data), self.pins.split()
        return [bone for uid, bone in known.items() if str(uid) in numbers]
