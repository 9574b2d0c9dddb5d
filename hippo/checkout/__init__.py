"""The code that notes describe: the tracked files as they are today, and what their git history removed."""
