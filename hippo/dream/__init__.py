"""`hippo dream`: correcting notes from the code and past turns. `run.py` is the way in."""
