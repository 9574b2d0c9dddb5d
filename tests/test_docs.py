"""The docs are checked against the code that they describe."""

import re

import reference
from histories import ROOT

from hippo import __version__
from hippo.settings.config import Config, Workspace

PAGES = [
    ROOT / "README.md",
    *(ROOT / "docs").glob("*.md"),
    *ROOT.glob("fixtures/*/README.md"),
    ROOT / "tests/bench/README.md",
]


def test_the_command_reference_is_up_to_date():
    assert reference.PAGE.read_text() == reference.page(), "run: python tests/reference.py"


def test_every_setting_is_listed():
    keys = [key for settings in (Config, Workspace) for key in settings._field_defaults if key != "consents"]
    page = (ROOT / "docs/settings.md").read_text()
    assert [key for key in keys if f"`{key}`" not in page] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"](docs/{page.name})" not in readme] == []


def test_the_changelog_opens_with_this_version():
    versions = re.findall(r"^## (.*)", (ROOT / "docs/changelog.md").read_text(), re.MULTILINE)
    assert versions[0] == __version__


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
