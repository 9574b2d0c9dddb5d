"""Plain text: words, names, phrases and Markdown, and the parts that rankers share."""
