"""Reading cases, from a set's `set.toml` or from a project's cases file."""
