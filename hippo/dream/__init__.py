"""Keeping notes true: gather evidence, propose, check, review, apply."""
