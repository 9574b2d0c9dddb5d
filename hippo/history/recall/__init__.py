"""Ranking turns for a query."""
