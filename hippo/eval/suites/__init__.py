"""The suites: one module each, listed in `table.py`."""
