"""Internal. The local encoder, the token counter, and the model_command adapter."""
