"""Internal. Hooks, their installer, and the MCP server."""
