"""The library of Markdown notes: frontmatter, sections and scope."""
