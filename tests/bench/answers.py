"""How often one call of MCP's `recall` answers: the share of questions whose key's words start its result.

    python tests/bench/answers.py PROJECT=HOME... [--keys DIR]...

PROJECT is a folder that lay_out.py made, and HOME a `$HIPPO_HOME` with its history, as in build/real/NAME/home.
A question counts if any of its marks in NAME-recall.jsonl is there, whatever the white space and Markdown's marks.
"""

import argparse
import os
import re
from pathlib import Path

import real_keys

from hippo.agents.wrappers import wrap
from hippo.cli.environment import load_home
from hippo.mcp.server import Tools

FIRST = 2000  # characters


def evened(text):
    return re.sub(r"[\s*_`#|>~-]+", " ", text).strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("projects", nargs="+", metavar="PROJECT=HOME")
    parser.add_argument("--keys", action="append", default=[], type=Path, help="a folder of keys besides our own")
    options = parser.parse_args()
    print("All keys are model-labelled.")
    for pair in options.projects:
        folder, _, os.environ["HIPPO_HOME"] = pair.partition("=")
        project = real_keys.LaidOut(Path(folder))
        tools = Tools(load_home, project.repo, print)
        keys = real_keys.find_keys(options.keys, f"{project.folder.name}-recall.jsonl")
        cases = [case for key in keys for case in real_keys.recall_cases(project, key)]
        results = [wrap(tools.recall(case["query"])) for case in cases]
        for label, end in ((f"the first {FIRST:,} characters", FIRST), ("the whole result", None)):
            found = sum(
                any(evened(mark) in evened(result[:end]) for mark in case["answer"])
                for case, result in zip(cases, results, strict=True)
            )
            print(f"{project.folder.name}: in {label}: {found / len(cases):.2f} ({found}/{len(cases)})", flush=True)
        print(f"{project.folder.name}: {sum(map(len, results)) / len(results):,.0f} characters a result")


if __name__ == "__main__":
    main()
