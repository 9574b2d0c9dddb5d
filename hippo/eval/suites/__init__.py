"""The suites, one module each. `run.py` lists them."""
