"""The mathematics, on numpy arrays. Nothing here imports bpy."""
