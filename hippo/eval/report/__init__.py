"""What a run measured, and writing it as Markdown, JSON, a page, JUnit XML or TREC files."""
