"""What hippo knows about each coding agent, and the readers of their histories."""
