"""Finding transcripts, then redacting, archiving and indexing their turns."""
