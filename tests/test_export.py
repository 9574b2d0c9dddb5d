"""`hippo export`, and reading it back."""

import json
import re
import resource
import stat

import zstandard
from archives import found, ingest, limited, said
from histories import Claude, Codex, jsonl
from markdown_it import MarkdownIt


def test_a_second_machine_gets_the_same_archive_and_addresses(hippo):
    log = Claude(hippo).user("dropped").user("窯 \u2028 " * 200).tool("Bash", {"command": "hippo recall x"}, "own")
    log.append({"type": "ai-title", "aiTitle": "Title"})
    Codex(hippo).user("other agent").tool("shell", {"command": "false"}, '{"output":"","metadata":{"exit_code":1}}')
    hippo.run("forget", "--phrase", "dropped", "--yes")
    backup = hippo.cwd / "backup"
    backup.write_text("an older one")
    hippo.run("export", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    second = {"HIPPO_HOME": hippo.scratch / "second", "CLAUDE_CONFIG_DIR": "/nowhere", "CODEX_HOME": "/nowhere"}
    packed = hippo.write("backup.jsonl.zst", zstandard.compress(backup.read_bytes()))
    assert [ingest(hippo, path, env=second)["turns"] for path in (packed, backup)] == [6, 0]
    assert hippo.run("export", env=second).stdout == backup.read_text()
    assert found(hippo, "other agent", env=second) == ["codex-t1:0"]
    log.user("went on")
    assert said(hippo, env={"HIPPO_HOME": second["HIPPO_HOME"]}) == said(hippo)


def test_an_export_beside_a_shortened_transcript_decides_the_addresses(hippo):
    log = Claude(hippo).user("zero").user("one")
    hippo.run("export", "--output", log.path.with_name("z-backup.jsonl"))
    log.path.write_bytes(jsonl(log.records[1:]))
    assert said(hippo, env={"HIPPO_HOME": hippo.scratch / "second"}) == {"s1:0": "zero", "s1:1": "one"}


def test_a_failed_export_leaves_the_earlier_one_and_the_archive(hippo):
    Claude(hippo).user("long " * 50_000)
    ingest(hippo)
    backup = hippo.write("backup.jsonl", "earlier")
    failed = hippo.run("export", backup, code=1, **limited(resource.RLIMIT_FSIZE, 100_000))
    assert f"{backup}: File too large" in failed.stderr
    assert list(hippo.cwd.iterdir()) == [backup] and backup.read_text() == "earlier"
    assert "archive itself" in hippo.run("export", hippo.home / "archive.sqlite", code=1).stderr


def test_an_export_from_a_newer_hippo_is_not_guessed_at(hippo):
    Claude(hippo).user("hello")
    newer = hippo.write("newer.jsonl", hippo.run("export").stdout.replace('"version": 1', '"version": 2'))
    report = ingest(hippo, newer, env={"HIPPO_HOME": hippo.scratch / "second"})
    assert (report["turns"], report["skipped"]) == (0, {"line of an export from a newer hippo": 3})


def test_the_filters_of_sessions_choose_whole_sessions_with_their_subagents(hippo):
    Claude(hippo, "old", start="2026-01-01T09:00:00", gitBranch="fix").user("dropped").user("in January")
    Claude(hippo, "old", name="agent-a.jsonl").user("a part", isSidechain=True)
    Claude(hippo, "older", cwd="/srv/other", start="2025-01-01T09:00:00").edit("/srv/other/kiln.py")
    Codex(hippo).user("in March")
    hippo.run("forget", "--phrase", "dropped", "--yes")

    def sessions(*filters):
        records = [json.loads(line) for line in hippo.run("export", *filters).stdout.splitlines()]
        assert "hippo-forgotten" not in {record["type"] for record in records}
        return sorted({record["hippo"]["session"] for record in records if record["type"] == "hippo-turn"})

    assert sessions("--branch", "fix") == sessions("--session", "old") == ["old", "old-agent-a"]
    assert sessions("--until", "2025-06-01") == sessions("--file", "/srv/other/kiln.py") == ["older"]
    assert sessions("--here", "--agent", "codex", "--since", "2026-02-01") == ["codex-t1"]
    assert sessions("--branch", "none") == []


def test_a_conversation_as_markdown_keeps_its_text_as_text(hippo):
    log = Claude(hippo).user("# Why is Vec<u8> slow?\n```\nleft open").assistant("Use `Box<[u8]>`.")
    log.run("cat notes.md", "```\n</details>\n## Not a heading\x07")
    assert "--session" in hippo.run("export", "--markdown", code=1).stderr
    hippo.run("export", "--session", "s1", "talk.md")
    assert hippo.run("export", "--here", "--markdown").stdout == (hippo.cwd / "talk.md").read_text()
    page = MarkdownIt().render((hippo.cwd / "talk.md").read_text())
    assert re.findall(r"<h2>(\w+)", page) == ["User", "Assistant"]
    assert "Vec&lt;u8&gt; slow" in page and "<code>Box&lt;[u8]&gt;</code>" in page
    assert page.count("</details>") == 2 and "\x07" not in page
