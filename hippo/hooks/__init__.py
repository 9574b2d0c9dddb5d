"""Answering an agent's events, and installing the hooks that send them."""
