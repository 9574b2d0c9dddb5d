"""Choosing the notes and rules for a task or for files, and packing them into a budget."""
