"""`hippo hooks install` and `uninstall` change hippo's own entries, and nothing else."""

import json
import os
import pty
import random
import subprocess
import sys
import tomllib

import pytest
from agent_events import Session, added_text, make_workspace

from hippo.hooks.install import Launcher, agent_files, plan

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "~/bin/audit hippo hook"}]}
CODEX_CONFIG = """# My Codex settings
model = "gpt-5"  # the usual

[mcp_servers.docs]
command = "docs-server"

# Trusted folders
[projects."/srv/kiln"]
trust_level = "trusted"
"""


def put(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def hooks(hippo, verb, agent, *flags, **options):
    return hippo.run("hooks", verb, "--agent", agent, *flags, **options)


def test_claude_code_round_trip(hippo):
    settings = {"env": {"KEY": "kept-private"}, "hooks": {"PostToolUse": [THEIRS], "Notification": []}, "name": "café"}
    state = {"mcpServers": {"docs": {"command": "docs-server"}}, "numStartups": 3}
    put(hippo.claude / "settings.json", json.dumps(settings, indent=4, ensure_ascii=False) + "\n")
    put(hippo.claude / ".claude.json", json.dumps(state, indent=2))
    files = {path: path.read_bytes() for path in hippo.claude.iterdir()}
    shown = hooks(hippo, "install", "claude-code", "--dry-run").stdout
    assert "+" in shown and "SessionStart" in shown and "kept-private" not in shown
    brief = hooks(hippo, "install", "claude-code").stdout
    assert len(brief.splitlines()) < 8 and "{" not in brief and "settings.json.hippo-backup" in brief
    after = json.loads((hippo.claude / "settings.json").read_text())
    assert after["env"] == settings["env"] and after["hooks"]["PostToolUse"][0] == THEIRS
    assert {"SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"} < set(after["hooks"])
    servers = json.loads((hippo.claude / ".claude.json").read_text())["mcpServers"]
    assert servers["docs"] == {"command": "docs-server"} and servers["hippo"]["env"]["HIPPO_HOME"] == str(hippo.home)

    once = {path: path.read_bytes() for path in hippo.claude.iterdir()}
    assert "already installed" in hooks(hippo, "install", "claude-code").stdout
    assert {path: path.read_bytes() for path in hippo.claude.iterdir()} == once
    hooks(hippo, "uninstall", "claude-code")
    for path, data in files.items():
        assert path.read_bytes() == path.with_name(f"{path.name}.hippo-backup").read_bytes() == data


@pytest.mark.parametrize(
    "theirs",
    [
        {"allow": ["Bash(ls)", "mcp__hippo__recall"], "deny": ["mcp__hippo__show"]},
        {"allow": [], "deny": []},
        {"ask": ["mcp__hippo"]},
    ],
)
def test_the_read_only_tools_are_allowed_and_the_users_own_rules_stay(hippo, theirs):
    file = put(hippo.claude / "settings.json", json.dumps({"permissions": theirs}))
    assert "not installed" in hooks(hippo, "uninstall", "claude-code").stdout
    assert "mcp__hippo__fix" in hooks(hippo, "install", "claude-code", "--dry-run").stdout
    hooks(hippo, "install", "claude-code")
    ours = [f"mcp__hippo__{tool}" for tool in ("context", "search", "recall", "show", "sessions", "fix")]
    assert json.loads(file.read_text())["permissions"] == {**theirs, "allow": [*theirs.get("allow", []), *ours]}
    hooks(hippo, "uninstall", "claude-code")
    assert json.loads(file.read_text()) == {"permissions": theirs}


def test_without_a_config_folder_the_server_goes_in_the_home_folder(hippo):
    hooks(hippo, "install", "claude-code", env={"CLAUDE_CONFIG_DIR": ""})
    assert "hippo" in json.loads((hippo.scratch / "user/.claude.json").read_text())["mcpServers"]
    assert (hippo.scratch / "user/.claude/settings.json").exists()


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_codex_keeps_its_comments(hippo, ending):
    config = put(hippo.codex / "config.toml", CODEX_CONFIG.replace("\n", ending))
    assert "/hooks" in hooks(hippo, "install", "codex").stdout
    text = config.read_bytes().decode()
    assert set(CODEX_CONFIG.splitlines()) < set(text.split(ending))
    assert f'# Trusted folders{ending}[projects."/srv/kiln"]' in text
    server = tomllib.loads(text)["mcp_servers"]["hippo"]
    assert server["args"][-1] == "mcp" and server["env"]["CODEX_HOME"] == str(hippo.codex)
    assert "already installed" in hooks(hippo, "install", "codex").stdout
    hooks(hippo, "uninstall", "codex")
    assert config.read_bytes().decode() == CODEX_CONFIG.replace("\n", ending)
    assert "hippo" not in (hippo.codex / "hooks.json").read_text()


def test_codex_servers_written_inline_are_merged(hippo):
    config = put(hippo.codex / "config.toml", 'mcp_servers = { docs = { command = "d" } }  # all of them\n')
    hooks(hippo, "install", "codex")
    assert tomllib.loads(config.read_text())["mcp_servers"].keys() == {"docs", "hippo"}
    hooks(hippo, "uninstall", "codex")
    assert tomllib.loads(config.read_text()) == {"mcp_servers": {"docs": {"command": "d"}}}
    assert "# all of them" in config.read_text()


def test_any_codex_layout_survives_install_a_move_and_uninstall(hippo):
    files = agent_files("codex", {"CODEX_HOME": str(hippo.codex)})
    tops = ["", 'model = "m"\n', 'mcp_servers.dotted.command = "d"\n', 'text = """\n[mcp_servers.hippo]\n"""\n']
    tables = ['[mcp_servers.a]\ncommand = "a"\n', '[mcp_servers."b c"]\n[mcp_servers."b c".env]\nA = "1"\n', "[tui]\n"]
    for seed in range(150):
        pick = random.Random(seed)
        parts = [pick.choice(tops), *pick.sample(tables, pick.randint(0, 3))]
        before = "".join(
            f"# comment {n}\n" * pick.randint(0, 1) + part + "\n" * pick.randint(0, 1) for n, part in enumerate(parts)
        )
        put(files.servers, before.rstrip("\n") if seed % 5 == 0 else before)
        later = "\n# added later\n[later]\nkey = 1\n"
        for launcher in (
            Launcher(("/a/hippo",), {"HIPPO_HOME": "/h"}),
            Launcher(("/b/hippo",), {"HF_HOME": "/m"}),
            None,
        ):
            for change in plan(files, launcher):
                put(change.file.path, change.after + later * (change.file.path == files.servers))
            later, text = "", files.servers.read_text()
            if launcher:
                entry = {
                    "command": launcher.argv[0],
                    "args": ["mcp"],
                    "env": launcher.variables,
                    "startup_timeout_sec": 30,
                }
                assert tomllib.loads(text)["mcp_servers"]["hippo"] == entry, seed
        assert tomllib.loads(text) == {**tomllib.loads(before), "later": {"key": 1}}, seed
        assert [line for line in text.split("\n") if line] == [
            *(line for line in before.split("\n") if line),
            *("# added later", "[later]", "key = 1"),
        ], seed


@pytest.mark.parametrize(
    ("agent", "name", "text", "cause"),
    [
        ("claude-code", "claude/settings.json", '{"a": 1,}', "does not parse"),
        ("claude-code", "claude/settings.json", '{"a": 1, "a": 2}', "twice"),
        ("claude-code", "claude/settings.json", '{"hooks": {"Stop": "x"}}', "not a list"),
        ("claude-code", "claude/.claude.json", "[]", "not a JSON object"),
        ("codex", "codex/config.toml", "model = ", "does not parse"),
        ("codex", "codex/config.toml", '[mcp_servers.hippo]\ncommand = "zoo"\n', "another MCP server"),
    ],
)
def test_a_file_that_cannot_be_merged_stops_the_whole_install(hippo, agent, name, text, cause):
    path = put(hippo.scratch / name, text)
    error = hooks(hippo, "install", agent, code=1).stderr
    assert str(path) in error and cause in error and error.count("\n") == 1
    assert list(path.parent.iterdir()) == [path] and path.read_text() == text


def test_a_linked_file_with_a_byte_order_mark_stays_so(hippo):
    real = put(hippo.scratch / "dotfiles/settings.json", b'\xef\xbb\xbf{"theme": "dark"}')
    real.chmod(0o640)
    hippo.claude.mkdir()
    (hippo.claude / "settings.json").symlink_to(real)
    hooks(hippo, "install", "claude-code")
    assert real.read_bytes().startswith(b"\xef\xbb\xbf") and real.stat().st_mode & 0o777 == 0o640
    assert json.loads(real.read_bytes()).keys() == {"theme", "hooks", "permissions"}


def test_uninstall_leaves_a_handler_that_shares_hippos_group(hippo):
    mine = [{"type": "command", "command": "hippo hook && notify"}, {"type": "prompt", "prompt": "Is it done?"}]
    group = {"hooks": [{"type": "command", "command": "/old/bin/hippo hook"}, *mine]}
    path = put(hippo.claude / "settings.json", json.dumps({"hooks": {"Stop": [group]}}))
    hooks(hippo, "uninstall", "claude-code")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": mine}]}}


def test_an_earlier_entry_is_replaced_where_it_stands(hippo):
    earlier = {"hooks": [{"type": "command", "command": "/old/bin/hippo hook --agent codex"}]}
    path = put(hippo.codex / "hooks.json", json.dumps({"hooks": {"Stop": [earlier, THEIRS, earlier]}}))
    hooks(hippo, "install", "codex")
    ours, theirs = json.loads(path.read_text())["hooks"]["Stop"]
    assert theirs == THEIRS and "/old/bin" not in json.dumps(ours)


def test_a_dry_run_or_a_needless_uninstall_writes_nothing(hippo):
    assert "UserPromptSubmit" in hooks(hippo, "install", "codex", "--dry-run").stdout
    assert "not installed" in hooks(hippo, "uninstall", "codex").stdout
    assert "did you mean 'claude-code'" in hooks(hippo, "install", "claude", code=1).stderr
    assert not hippo.codex.exists() and not hippo.claude.exists()


@pytest.mark.parametrize(("reply", "written"), [(b"n\n", False), (b"y\n", True)])
def test_on_a_terminal_it_asks(hippo, reply, written):
    ours, theirs = pty.openpty()
    os.write(ours, reply)
    with hippo.start("hooks", "install", "--agent", "codex", stdin=theirs, stdout=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"Nothing was changed" not in shown and b"type /hooks." not in shown:
            shown += os.read(ours, 4096)
        assert process.wait() == 0
    os.close(ours)
    assert b"Write this?" in shown and (hippo.codex / "hooks.json").exists() == written


def test_the_installed_command_works_from_a_bare_shell_with_awkward_paths(hippo):
    script = put(hippo.scratch / "it's a $venv/hippo", f"#!{sys.executable}\nfrom hippo.cli.main import main\nmain()\n")
    script.chmod(0o755)
    home = hippo.scratch / "my 'hippo' home"
    hooks(hippo, "install", "claude-code")
    hippo.argv = (str(script),)  # installing again replaces the earlier command
    hooks(hippo, "install", "claude-code", env={"HIPPO_HOME": home})
    (group,) = json.loads((hippo.claude / "settings.json").read_text())["hooks"]["PostToolUse"]
    command = group["hooks"][0]["command"]
    payload = Session(make_workspace(hippo)).payload("PostToolUse", tool_name="Edit", tool_input={"file_path": "db/1"})
    bare = {"PATH": os.defpath, "HOME": os.environ["HOME"]}
    result = subprocess.run(command, shell=True, input=payload, env=bare, capture_output=True, text=True, check=True)
    assert "$venv" in command and "migration" in added_text(result.stdout, "PostToolUse") and home.is_dir()
