"""`hippo eval --html`, read by a parser and by a real browser."""

import html
import json
import os
import re
import shutil
import stat
import subprocess
from html.parser import HTMLParser

import pytest
import yaml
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
    assert len(said) == 12 and all("".join(words) in text for words in said)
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
    assert browse(hippo, driver) == "hippo eval: project|3 of 3: 3|2 of 3: 2|1 of 3: 1"


def browse(hippo, driver):
    """What the driver has written in its paragraph."""
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--allow-file-access-from-files"]
    flags += [f"--user-data-dir={hippo.scratch}/browser", "--virtual-time-budget=5000"]
    variables = os.environ | {"TMPDIR": "/tmp"}  # the scratch folder's path is too long for Chromium's socket
    command = ["chromium", *flags, "--dump-dom", driver.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, env=variables)
    assert (written := re.search("(?s)<p>(.+?)</p>", shown.stdout)), shown.stderr
    return html.unescape(written[1])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_marks_are_saved_as_cases_that_hippo_reads(hippo, report):
    prompt = 'crazing comes from:\xa0cooling too fast\n\t"why" \\ \u2028 \U0001f525'
    Claude(hippo, "other", start="2026-04-01T09:00:00").user(prompt)
    hippo.run("ingest")
    hippo.run("eval", "--here", "--html", report)
    driver = hippo.write(
        "driver.html",
        """<iframe src="report.html"></iframe><p></p><script>onload = () => {
            const page = frames[0].document, files = [];
            frames[0].Blob = class extends Blob { constructor(parts) { super(parts); files.push(parts.join("")); } };
            frames[0].HTMLAnchorElement.prototype.click = () => {};
            const [right, wrong, otherRight] = page.querySelectorAll(".marks button");
            const [save, words] = ["save", "with-words"].map((id) => page.getElementById(id));
            for (const button of [right, wrong, otherRight, save, words, save]) button.click();
            document.querySelector("p").textContent = JSON.stringify(files);
        }</script>""",
    )
    bare, with_words = json.loads(browse(hippo, driver))
    assert "task" not in bare and "cold" not in bare and yaml.safe_load(with_words)["cases"][1]["task"] == prompt
    for text, options in ((bare, ["--here"]), (with_words, ["--words"])):
        context = hippo.json("eval", *options, "--file", hippo.write("marks.yaml", text))["context"]
        assert [case["passed"] for case in context["cases"]] == [False, True]
        assert context["totals"] == {
            "found": [1, 1],
            "precision": [1, 2],
            "quiet": [0, 0],
            "avoided": [0, 1],
            "arrived": [1, 1],
            "silent": [0, 0],
        }
