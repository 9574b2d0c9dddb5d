"""`hippo eval --html`, read by a parser and by a real browser."""

import os
import re
import shutil
import stat
import subprocess
from html.parser import HTMLParser

import pytest
from eval_sets import kiln_set
from histories import Claude

MARKUP = "relay sticks </pre><script>document.title='ran'</script><img src=x.png> &amp; 釉"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def of_class(self, name):
        return [attributes for _, attributes in self.tags if attributes.get("class") == name]


@pytest.fixture
def report(hippo):
    hippo.configure(encoder="", token_encoding="")
    hippo.write(".hippo/hippo.toml", "")
    hippo.write("notes/kiln.md", f"# Kiln <i>\n\nThe kiln stays cold. {MARKUP}\n")
    hippo.write("notes/glaze.md", "# Glaze\n\nCrazing comes from cooling too fast.\n")
    Claude(hippo).user(f"kiln stays cold, {MARKUP}").user("commit and push").user("thanks")
    hippo.run("ingest")
    file = hippo.write("report.html", "an older file that anyone may read")
    hippo.run("eval", "--here", "--html", file)
    return file


def test_the_page_is_private_loads_nothing_and_shows_text_as_text(report):
    page = Page(report.read_text())
    assert stat.S_IMODE(report.stat().st_mode) == 0o600
    assert MARKUP in page.text and "How often the hook speaks" in page.text
    tags = [tag for tag, _ in page.tags]
    assert tags.count("script") == 1 and not {"img", "i", "link"} & set(tags)
    assert all("src" not in found and found.get("href", "#").startswith("#") for _, found in page.tags)
    assert [case["data-state"] for case in page.of_class("case")] == ["served", "silent", "silent"]


@pytest.mark.parametrize("kind", ["set", "cases", "here"])
def test_every_kind_of_eval_plots_found_against_precision(hippo, report, kind):
    file = hippo.write("cases.yaml", "cases: [{task: kiln stays cold, expect: kiln}]")
    arguments = {"set": [kiln_set(hippo)], "cases": ["--file", file], "here": ["--here", "--file", file]}[kind]
    hippo.run("eval", *arguments, "--words", "--html", "new/page.html")
    page = Page((hippo.cwd / "new/page.html").read_text())
    assert any(tag == "svg" and found["aria-label"].startswith("precision against found") for tag, found in page.tags)
    assert page.of_class("today") and page.of_class("case")


def test_the_page_says_what_the_markdown_says(hippo):
    kiln = kiln_set(hippo)
    old = hippo.write("old.json", hippo.run("eval", kiln, "--words", "--json").stdout)
    options = ("--budget", "5", "--baseline", old, "--min", "recall.mrr=0.1", "--html", "page.html")
    markdown = hippo.run("eval", kiln, "--words", *options).stdout
    text = Page((hippo.cwd / "page.html").read_text()).text
    said = re.findall(r"(?m)^(?:## |- met: )(.*)|^((?:context|recall|dreaming): .*)", markdown)
    assert len(said) == 11 and all("".join(words) in text for words in said)
    assert "now fails" in markdown and "now fails" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_filter_works_in_a_browser(hippo, report):
    # The page's policy lets no other script run inside it, so a frame around it does the typing.
    driver = hippo.write(
        "driver.html",
        """<iframe src="report.html"></iframe><p></p><script>onload = () => {
            const page = frames[0].document, seen = [page.title];
            for (const [id, value] of [["words", ""], ["state", "silent"], ["words", "PUSH commit"]]) {
                page.getElementById(id).value = value;
                page.getElementById(id).dispatchEvent(new Event("input", {bubbles: true}));
                const visible = [...page.querySelectorAll(".case")].filter((element) => element.offsetHeight);
                seen.push(`${page.querySelector("output").value}: ${visible.length}`);
            }
            document.querySelector("p").textContent = seen.join("|");
        }</script>""",
    )
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--allow-file-access-from-files"]
    command = ["chromium", *flags, f"--user-data-dir={hippo.scratch}/browser", "--dump-dom", driver.as_uri()]
    variables = os.environ | {"TMPDIR": "/tmp"}  # the scratch folder's path is too long for Chromium's socket
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, env=variables)
    assert "<p>hippo eval: project|3 of 3: 3|2 of 3: 2|1 of 3: 1</p>" in shown.stdout, shown.stderr
