"""`hippo review`: the queue of proposed changes to notes, their evidence, and the receipts that undo them."""
