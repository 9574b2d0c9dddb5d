"""What waits for a person to accept, edit or reject. A kind of item is one module, and one row in `kinds.py`."""
