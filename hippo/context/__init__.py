"""Internal. Rank notes for a task or for paths, and pack them into a budget."""
