"""Internal. Markdown notes: frontmatter, sections and scope."""
