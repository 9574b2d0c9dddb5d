"""Asking the model: the prompts, the calls within their caps, and the replies."""
