"""Dataclasses and patterns for the modules that every hook imports.

Importing `dataclasses` and having it compile each class's methods is a tenth of a hook's time. These classes share
ready-made methods instead. To type checkers, to msgspec and to the functions of `dataclasses` they are real ones.
"""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, cast

__all__ = ["dataclass", "field", "fields_of", "is_light", "late_pattern", "replace"]

if TYPE_CHECKING:
    from dataclasses import dataclass, field, replace
else:

    class field(NamedTuple):  # noqa: N801
        default_factory: Callable[[], Any]

    def dataclass(kind=None, /, *, eq=True, frozen=False, repr=False):
        """Give a class with no base its `__init__` and `__eq__`. Only the type checker enforces `frozen`."""
        if kind is None:
            return lambda kind: dataclass(kind, eq=eq)
        names = kind.__annotations__.keys()
        defaults = {name: vars(kind)[name] for name in names if name in vars(kind)}
        factories = [(name, it.default_factory) for name, it in defaults.items() if isinstance(it, field)]
        blank = {**dict.fromkeys(names), **defaults}
        required = names - defaults.keys()

        def initialise(self, /, *values, **given):
            if values:
                given = dict(zip(kind.__match_args__[: len(values)], values, strict=True), **given)
            if not required <= given.keys() <= names:
                raise TypeError(f"{kind.__name__} takes {', '.join(names)}, and was given {', '.join(given)}")
            self.__dict__ = fields = blank | given
            for name, make in factories:
                if name not in given:
                    fields[name] = make()

        for name, _ in factories:
            delattr(kind, name)
        kind.__init__ = initialise
        kind.__match_args__ = tuple(names)
        kind.__dataclass_fields__ = _Described(kind, defaults)
        if eq:
            kind.__eq__ = lambda self, other: type(other) is type(self) and fields_of(self) == fields_of(other)
            kind.__hash__ = None
        return kind

    def replace(value, /, **changes):
        return type(value)(**fields_of(value) | changes)

    class _Described:
        """A class's fields as `dataclasses` describes them, made when someone first asks."""

        def __init__(self, kind, defaults):
            self.kind = kind
            self.defaults = defaults

        def __get__(self, *_):
            import dataclasses

            body = {"__annotations__": self.kind.__annotations__}
            for name, it in self.defaults.items():
                body[name] = dataclasses.field(**it._asdict()) if isinstance(it, field) else it
            self.kind.__dataclass_fields__ = dataclasses.dataclass(type("Twin", (), body)).__dataclass_fields__
            return self.kind.__dataclass_fields__


class _LatePattern:
    def __init__(self, source: str, flags: int) -> None:
        self._source = source
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        vars(self)[name] = method = getattr(re.compile(self._source, self._flags), name)
        return method


def late_pattern(source: str, flags: int = 0) -> re.Pattern[str]:
    """A pattern that is compiled when one of its methods is first used. The functions of `re` do not take it."""
    return cast(re.Pattern[str], _LatePattern(source, flags))


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's own fields, not copied. As `default` for `json.dumps`, it writes nested ones too."""
    return {name: getattr(value, name) for name in value.__match_args__}


def is_light(kind: object) -> bool:
    return getattr(getattr(kind, "__init__", None), "__module__", "") == __name__
