"""The local encoder, the token counter, and the adapter for `model_command`."""
