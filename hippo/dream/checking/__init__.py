"""The checks that code makes of what a model proposes."""
