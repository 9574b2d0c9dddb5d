"""`hippo learn`: proposing notes from what a person keeps telling their agents. Start reading at `run.py`."""
