"""Finding the code that bears on a section of a note. No model is called."""
