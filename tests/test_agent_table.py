"""The table imports each agent's module, so nothing that those import may import the table."""

import subprocess
import sys

import pytest

from hippo.agents.table import AGENTS


@pytest.mark.parametrize("name", AGENTS)
def test_an_agents_module_does_not_import_the_table(name):
    script = f"import sys, hippo.agents.{name.replace('-', '_')}; print('hippo.agents.table' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
