"""The library of notes: frontmatter, sections and scope."""
