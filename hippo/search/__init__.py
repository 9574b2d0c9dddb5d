"""What rankers share: BM25, spelling, nearest vectors, late interaction, and blends of signals with fitted weights."""
