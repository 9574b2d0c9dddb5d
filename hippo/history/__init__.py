"""Past conversations. `History` is the one door to them; the archive and its indexes are private to this package."""
