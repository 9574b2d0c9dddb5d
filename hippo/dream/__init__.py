"""Upkeep of notes: finding stale names, correcting claims, and what waits for a person, with checks and receipts."""
