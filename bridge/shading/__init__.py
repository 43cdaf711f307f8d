"""Reads the colour, alpha and outline of users' materials, and makes Sakuga's own."""
