"""What every job uses: the runner, the selection, frame ranges and file writing."""
