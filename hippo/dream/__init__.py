"""`hippo dream`: correcting notes from the code and past turns. Start reading at `run.py`."""
