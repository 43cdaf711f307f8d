"""Line rendering: finds a mesh's feature edges, removes hidden parts, and builds ribbons.

`pipeline.draw` runs the steps in order. An ink is an index into a line set's line colours.
"""
