"""Asking a language model: `model_command`, the caps on a run, the pack of prompts, and reading replies."""
