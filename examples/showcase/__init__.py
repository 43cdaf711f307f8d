"""The parts of the shot that demo.py builds."""
