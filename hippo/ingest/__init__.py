"""Internal. Find transcripts, read, redact, archive and index them."""
