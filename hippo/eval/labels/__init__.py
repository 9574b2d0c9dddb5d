"""`hippo label`: a model writes cases from a seeded sample of the history and the notes. It sees no ranking."""
