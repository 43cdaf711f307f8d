"""The puppet: one pose, changed by dragging one joint."""
