"""The puppet tool: poses a rig by dragging its joints."""
