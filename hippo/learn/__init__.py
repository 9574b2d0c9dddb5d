"""Lessons: what a person keeps telling their agents, proposed as notes. `run.py` is the way in."""
