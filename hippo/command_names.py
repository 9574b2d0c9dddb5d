"""hippo's commands. Readers of transcripts know an agent's calls to hippo by them."""

COMMANDS = """init trust ingest recall context search stale dream learn review revert remember doctor hooks served hook
    mcp eval case label sessions show fix export forget redact projects sync""".split()
