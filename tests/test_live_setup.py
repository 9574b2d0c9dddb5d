"""From a fresh project to a note in the real Claude Code's request, with one command."""

from agent_events import NOTES
from live import LiveClaude


def test_after_setup_a_note_is_in_claude_codes_request(hippo):
    claude = LiveClaude(hippo)
    hippo.claude.mkdir(exist_ok=True)
    for name, text in NOTES.items():
        hippo.write(f"docs/{name}", text)
    hippo.run("setup", "--yes")
    assert claude.run(["Done."]).requests[-1].count("red lever") == 1
