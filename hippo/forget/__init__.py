"""Forgetting in every store at once: the history, and all else that quotes it or what the user typed."""
