"""What a crowd's agents do: their states, the rules between those, and ways of moving."""
