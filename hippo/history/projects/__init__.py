"""Projects: listing them with their folders, and joining folders that are gone to the checkout that they were."""
