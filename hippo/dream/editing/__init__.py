"""Changing notes so that every other byte stays, a kill loses nothing, and a receipt can undo it."""
