"""Changing notes with a person in charge: the queue of `hippo review`, its evidence, receipts, and undo."""
