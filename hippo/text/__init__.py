"""Plain text: words, Markdown and redaction."""
