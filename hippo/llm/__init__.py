"""Asking a language model: the prompts, the command that answers them, the run within its caps, and the replies."""
