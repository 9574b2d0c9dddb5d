"""Local memory for coding agents. The `hippo` command is the interface: every module in this package is internal."""

__version__ = "0.2.0"
__all__ = ["__version__"]
