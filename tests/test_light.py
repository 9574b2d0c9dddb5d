"""Light dataclasses behave as real ones, and a state file reads alike whether or not msgspec is asked."""

import dataclasses
import json
import random

import msgspec
import pytest

from hippo.system.light import dataclass, field, fields_of, replace
from hippo.system.state import Damaged, read_state, write_state


@dataclass
class Shelf:
    name: str
    pots: list[str] = field(default_factory=list)
    height: int = 1


@dataclass
class Kiln:
    shelves: list[Shelf] = field(default_factory=list)
    glazes: dict[str, list[str]] = field(default_factory=dict)


def test_a_light_dataclass_serves_where_a_real_one_does():
    kiln = Kiln([Shelf("top", height=2)])
    assert replace(kiln.shelves[0], height=1) == dataclasses.replace(Shelf("low"), name="top") == Shelf("top", [], 1)
    assert Shelf("top") != Shelf("low")
    assert Shelf("top").pots is not Shelf("top").pots
    assert dataclasses.asdict(kiln) == msgspec.to_builtins(kiln) == json.loads(json.dumps(kiln, default=fields_of))
    for wrong in (lambda: Shelf(), lambda: Shelf("top", width=1), lambda: Shelf("top", [], 1, 2)):
        with pytest.raises((TypeError, ValueError)):
            wrong()


def test_any_file_reads_as_msgspec_would_read_it(tmp_path):
    path = tmp_path / "kiln.json"
    rng = random.Random(1)
    damaged = 0
    for _ in range(400):
        write_state(path, Kiln([Shelf("top", ["jug"])], {"blue": ["jug"]}))
        fields = json.loads(path.read_text())
        shelf = fields["shelves"][0]
        holder = rng.choice([fields, shelf, fields["glazes"]])
        key = rng.choice([*holder.keys() - {"version"}, "other"])
        holder[key] = rng.choice([None, True, 3, 1.5, "jug", [], ["jug"], [3], {}, [{}], [{"name": "low"}]])
        path.write_text(json.dumps(fields))
        try:
            expected = msgspec.convert(fields, Kiln)
        except msgspec.ValidationError:
            damaged += 1
            with pytest.raises(Damaged):
                read_state(path, Kiln)
        else:
            assert read_state(path, Kiln) == expected
    assert 0 < damaged < 400
