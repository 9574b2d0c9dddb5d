"""The commands: parse, call, print. Each is a module with a function `command`, a tuple of `SUBCOMMANDS`, or both."""
