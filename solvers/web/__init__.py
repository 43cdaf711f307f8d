"""A character as a web page holds it: skinned vertices, matrices and their layout."""
