"""Internal. Correct stale notes: gather, propose, check, review, apply."""
