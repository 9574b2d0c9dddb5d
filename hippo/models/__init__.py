"""The models that run on this machine: the sentence encoder and the token counter."""
