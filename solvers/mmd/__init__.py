"""MikuMikuDance motions: reading a .vmd file, and playing it on a standard skeleton."""
