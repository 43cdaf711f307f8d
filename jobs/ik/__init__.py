"""IK: goals on a rig, and posing one frame or baking a range for them."""
