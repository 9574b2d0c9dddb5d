"""Calling a language model: building prompts, running its command within the limits, and parsing its replies."""
