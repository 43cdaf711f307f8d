"""One position-based Verlet core for hair, skirts and cloth.

Vectors here are columns, `(3, n)`, so that numpy's inner loops run along the points. Units are
metres and seconds of a character of human size; the callers scale to and from that.
"""
