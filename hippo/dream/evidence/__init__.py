"""Finding what bears on the notes, in turns and in the checkout. No model is called."""
