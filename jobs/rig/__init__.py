"""What every job on an armature uses: its humanoid map, its controls and its sway layer."""
