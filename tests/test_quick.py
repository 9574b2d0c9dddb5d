"""The quick reader of arguments must never disagree with typer."""

import functools
import random
from importlib import import_module

import pytest
from histories import Claude

from hippo.cli.app import build_app
from hippo.cli.main import QUICK
from hippo.cli.quick import read_arguments

VALUES = ["kiln", "two words", "7", "0", "-3", "", "-", "--", "--nope", "--limit=3", "--json=1", "a=b", "1.5", "٣"]


@pytest.mark.parametrize("name", [*QUICK, "hook"])
def test_it_passes_what_typer_would(name, monkeypatch):
    module, calls = import_module(f"hippo.cli.{name}"), []
    command = module.command
    monkeypatch.setattr(module, "command", functools.wraps(command)(lambda **values: calls.append(values)))
    app = build_app([name])
    names = [key for key in command.__annotations__ if key != "return"]
    defaults = dict(zip(reversed(names), reversed(command.__defaults__), strict=False))
    flags = ["--" + key.removeprefix("as_").replace("_", "-") for key in names]
    draw = random.Random(name)
    for _ in range(400):
        words = draw.choices(flags + VALUES + VALUES[:3] * 2, k=draw.randint(0, 5))
        values, unread = read_arguments(command, words)
        if not unread:
            app([name, *words], standalone_mode=False)
            assert calls[-1] == defaults | values, words
    assert len(calls) > 30


def test_a_plain_search_imports_nothing_slow(hippo):
    Claude(hippo).user("The relay was stuck.")
    # The first search also reads the new turn, and the readers do use dataclasses.
    for slow in ({"typer", "numpy"}, {"typer", "numpy", "dataclasses"}):
        imports = hippo.run("recall", "--words", "stuck relay", env={"PYTHONPROFILEIMPORTTIME": 1}).stderr.split()
        assert "tantivy" in imports
        assert not slow & {*imports}
