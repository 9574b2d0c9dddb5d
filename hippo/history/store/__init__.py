"""The archive, and the indexes derived from it."""
