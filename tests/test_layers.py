"""Imports point down the list of layers, and only the top one reads the environment or prints."""

import ast
import re

from histories import ROOT

from hippo.agents.own_calls import use_by_script
from hippo.agents.table import AGENTS
from hippo.cli.main import COMMANDS

LAYERS = [  # packages that share a row import nothing of each other
    *("cli", "sync", "forget", "eval", "doctor dream learn", "mcp", "hooks", "review", "stale", "context"),
    *("history", "notes", "checkout", "agents", "llm", "settings", "models", "redact", "text", "system"),
]
MODULES = [path for path in (ROOT / "hippo").rglob("*.py") if path.name != "__main__.py"]


def depth(name):
    """The package's own `__init__` lies under every layer."""
    return next((at for at, layer in enumerate(LAYERS) if name in layer.split()), len(LAYERS))


def layer_of(path):
    return path.relative_to(ROOT / "hippo").parts[0].removesuffix(".py")


def may_import(own, other):
    return other == own or depth(other) > depth(own)


def test_imports_point_down():
    upward = []
    for path in MODULES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{alias.name}".lstrip(".") for alias in node.names]
                layers = [name.split(".")[1] for name in names if name.startswith("hippo.")]
                upward += [(path.name, layer) for layer in layers if not may_import(layer_of(path), layer)]
    assert upward == []
    assert {layer_of(path) for path in MODULES} == {*" ".join(LAYERS).split(), "__init__"}


def test_only_the_cli_reads_the_environment_or_prints():
    found = set()
    for path in MODULES:
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Attribute | ast.Name) and layer_of(path) != "cli":
                name = ast.unparse(node)
                if name in ("os.environ", "os.getenv", "print", "sys.stdout", "sys.stderr", "sys.stdin"):
                    found.add((path.name, name))
    assert found == {("encoder.py", "os.environ")}  # it switches onnxruntime's telemetry off


def test_only_the_history_knows_its_insides():
    inside = re.compile(r"hippo\.history(\.| import )(store|ingest|recall)\b|\._archive\b")
    assert [path.name for path in MODULES if layer_of(path) != "history" and inside.search(path.read_text())] == []


def test_sql_on_the_archive_stands_in_the_history_but_not_in_its_rankers():
    sql = re.compile(
        r"\b(FROM|JOIN|INTO|UPDATE) (turns|texts|sessions|places|aliases|sources)\b|archive\.(db|select)\b"
    )
    holders = {path for path in MODULES if sql.search(path.read_text()) and layer_of(path) != "agents"}
    assert {layer_of(path) for path in holders} == {"history"}  # some agents keep databases of their own
    assert [path.name for path in holders if path.parent.name == "recall"] == []


def test_only_an_agents_own_files_test_for_its_name():
    found = []
    for path in (path for path in MODULES if layer_of(path) != "agents"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Compare | ast.MatchValue):
                found += [path.name for part in ast.walk(node) if getattr(part, "value", None) in AGENTS]
    assert found == []


def test_every_command_is_known_as_hippos_own_in_a_transcript():
    assert [name for name in COMMANDS if not use_by_script(f"hippo {name}").call] == []
