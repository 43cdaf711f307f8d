"""Support for control rigs, such as Rigify's and MMD's.

`deform_skeleton` extracts the *body*: a plain hierarchy of the bones that shape the character.
Tools pose the body, and `back_solve` finds the transforms of the controls that produce that pose.
"""
