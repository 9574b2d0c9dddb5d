"""What a program can rely on, in a form that can be pinned: flags, MCP arguments and the keys of JSON."""

import os
import re


def flags(hippo, command):
    options = hippo.run(*command.split(), "--help").stdout.partition("\nOptions:")[2]
    return sorted(re.findall(r"-[\w-]+", " ".join(re.findall(r"^  (-\S+(?: -\S+)*)", options, re.MULTILINE))))


def keys(value, path=""):
    """Each path through a JSON value, with the type at its end. A null may stand for any type."""
    if isinstance(value, dict):
        return {found for key, inner in value.items() for found in keys(inner, f"{path}.{key}")} | {path}
    if isinstance(value, list):
        return {found for inner in value for found in keys(inner, f"{path}[]")} | {path}
    kinds = {bool: "boolean", int: "number", float: "number", str: "string"}
    return {path} if value is None else {path, f"{path}: {kinds[type(value)]}"}


def mcp_arguments(hippo):
    """For each tool, the arguments that it takes and those that it requires."""
    import anyio
    from mcp import Client, StdioServerParameters

    async def listed():
        server = StdioServerParameters(command=hippo.argv[0], args=[*hippo.argv[1:], "mcp"], env=dict(os.environ))
        async with Client(server) as client:
            return (await client.list_tools()).tools

    schemas = {tool.name: tool.input_schema for tool in anyio.run(listed)}
    return {
        name: {"takes": sorted(schema["properties"]), "requires": schema.get("required", [])}
        for name, schema in schemas.items()
    }
