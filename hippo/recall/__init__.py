"""Internal. Rank turns."""
