"""Taking secrets and forgotten phrases out of text, before it is stored, shown or sent."""
