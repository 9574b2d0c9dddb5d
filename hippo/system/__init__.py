"""What every layer needs of the machine: errors, files, times, progress, and which project a folder lies in."""
