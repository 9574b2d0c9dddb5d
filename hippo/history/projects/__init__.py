"""Projects: which folders hold the same repository, over time and across machines."""
