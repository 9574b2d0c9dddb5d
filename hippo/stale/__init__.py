"""Claims that name what the checkout no longer has, found with no model."""
