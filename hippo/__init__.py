"""Local memory for coding agents. The `hippo` command is the interface: every module in this package is internal."""

__version__ = "0.2.0"
__all__ = ["COMMANDS", "__version__"]

# The readers of transcripts know an agent's calls to hippo by these too.
COMMANDS = """setup init trust ingest recall context search stale dream learn review revert remember doctor hooks served
    hook mcp eval case label sessions show fix export forget redact projects sync""".split()

# Eval sets this for an agent at work. It binds any hippo that the agent starts, whatever was installed or exported.
WORK_HOME = "HIPPO_WORK_HOME"
NO_HOME = "none"  # its value in the arm without hippo
