"""Keeps the visible surface of swaying parts out of the visible surface of the body.

The particle solver collides bones with capsules, which decides on which side of a limb a lock
passes. What still crosses afterwards is found here on the skinned surfaces, and is removed by small
rotations of the swaying bones.

Positions are in armature space, scaled to the metres of a character of human height.
"""
