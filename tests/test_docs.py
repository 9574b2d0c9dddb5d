"""The docs are checked against the code that they describe."""

import re

import typer
from histories import ROOT

from hippo.cli.app import build_app
from hippo.cli.main import COMMANDS
from hippo.settings import Config, Workspace

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *ROOT.glob("fixtures/*/README.md")]
REFERENCE = (ROOT / "docs/commands.md").read_text()


def test_every_command_is_listed_with_exactly_its_options():
    for name, group in typer.main.get_command(build_app(COMMANDS)).commands.items():
        (row,) = re.findall(rf"^\| `{name}\b[^|]*\|([^|]*)\| [^|]*\|$", REFERENCE.partition("\n## ")[0], re.MULTILINE)
        for command in getattr(group, "commands", {name: group}).values():
            flags = {
                flag for option in command.params if not option.hidden for flag in option.opts if flag.startswith("--")
            }
            assert set(re.findall(r"--[\w-]+", row)) == flags, name


def test_every_setting_is_listed():
    keys = [key for settings in (Config, Workspace) for key in settings._field_defaults]
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if target.is_file() else []
            anchors = ["", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)]
            if not target.exists() or anchor not in anchors:
                broken.append((page.name, path, anchor))
    assert broken == []
