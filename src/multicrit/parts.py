"""What predictors, aggregators and whole methods share: settings, learnt state, updates and explanations."""

import dataclasses
import functools
import numbers
import typing
from collections.abc import Callable, Iterator
from typing import Annotated, Any, ClassVar, Literal, NamedTuple

from multicrit.algorithms.holdout import Dataset
from multicrit.algorithms.passes import Run, run_here
from multicrit.compute import Array
from multicrit.data.table import Change, Table
from multicrit.errors import MulticritError

CUSTOM = "custom:"  # begins the tags of classes from outside multicrit

# Types for settings, with the range that each allows.
type Count = Annotated[int, 1, 1_000_000]
type Seed = Annotated[int, 0, 2**32 - 1]
type Amount = Annotated[float, 0, 1e12]
type Share = Annotated[float, 0, 1]


class Names(NamedTuple):
    """What a part needs to put an explanation into words."""

    criteria: tuple[str, ...]
    item: Callable[[int], str]  # an item's id, from its code
    title: Callable[[int], str]  # what to call it in a sentence


class Notes(NamedTuple):
    """A part's share of an explanation: sentences for people, and the same facts as JSON values for programs."""

    sentences: list[str]
    details: dict[str, Any]

    @classmethod
    def joined(cls, notes: list[Notes]) -> Notes:
        sentences = [sentence for note in notes for sentence in note.sentences]
        return cls(sentences, {name: value for note in notes for name, value in note.details.items()})


class Stored:
    """How a class stands in model files, whatever it, its module and its attributes come to be called.

    `state` gives the attribute for each name in the file. It must list all that the class learns. A setting is
    stored under its own name, unless it is listed too. Raise `version`, and extend `migrate`, whenever the state
    changes its names or its meaning.
    """

    def __init__(self, tag: str, version: int = 1, /, **state: str) -> None:
        self.tag, self.version, self.state = tag, version, state
        self.learnt = {name: attribute for name, attribute in state.items() if attribute.endswith("_")}
        self.settings = {name: attribute for name, attribute in state.items() if name not in self.learnt}


@dataclasses.dataclass(eq=False)
class Settings:
    """A dataclass whose fields are settings, checked against their annotations."""

    classes: ClassVar[dict[str, type[Settings]]] = {}  # by tag
    stored: ClassVar[Stored | None] = None

    def __init_subclass__(cls) -> None:
        Settings.classes[cls.saved_name()] = cls

    @classmethod
    def is_declared(cls) -> bool:
        """Whether this class has a `stored` of its own."""
        return vars(cls).get("stored") is not None

    @classmethod
    def saved_name(cls) -> str:
        """What model files call this class. One that declares no tag goes by its name."""
        tag = cls.stored.tag if cls.stored and cls.is_declared() else cls.__name__
        return tag if cls.__module__.startswith("multicrit.") else CUSTOM + tag

    @classmethod
    def short_name(cls) -> str:
        """What the command line and reports call this class."""
        return cls.saved_name().removeprefix(CUSTOM).removeprefix("model/")

    def migrate(self, version: int, state: dict[str, Any]) -> dict[str, Any]:
        """The state that `version` stored, by its names in the file, as the next version would have stored it."""
        raise MulticritError(f"{type(self).__name__} cannot open what its version {version} saved. Fit it again.")

    @property
    def settings(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __post_init__(self) -> None:
        for name, value in self.settings.items():
            wanted = _unmet(_annotations(type(self))[name], value)  # type: ignore[arg-type]
            if wanted:
                raise MulticritError(f"The setting {name} must be {wanted}, not {value!r}.")


@functools.cache
def _annotations(cls: type) -> dict[str, Any]:
    return typing.get_type_hints(cls, include_extras=True)


def _unmet(annotation: Any, value: Any) -> str | None:
    """What the annotation asks for, in words, if the value is not that."""
    if isinstance(annotation, typing.TypeAliasType):
        return _unmet(annotation.__value__, value)
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Union:
        unmet = [_unmet(choice, value) for choice in arguments]
        return " or ".join(filter(None, unmet)) if all(unmet) else None
    if origin is Literal:
        return None if value in arguments else " or ".join(map(repr, arguments))
    if origin is Annotated:
        kind, low, high = arguments
        met = not _unmet(kind, value) and low <= value <= high
        return None if met else f"{_unmet(kind, None)} from {low:,} to {high:,}"
    if annotation in (int, float):
        kind, words = (numbers.Integral, "a whole number") if annotation is int else (numbers.Real, "a number")
        return None if isinstance(value, kind) and not isinstance(value, bool) else words
    if origin is None and isinstance(annotation, type) and annotation is not Any and not isinstance(value, annotation):
        return {bool: "true or false", type(None): "none"}.get(annotation, f"a {annotation.__name__}")
    return None


class Part(Settings):
    """Something that learns from a table of codes and arrays.

    As in scikit-learn, the settings are (dataclass) fields, and what `fit` learns goes in attributes whose names end in
    one underscore. Those are saved and loaded with the model. They may hold arrays, JSON values, other parts, and
    lists, tuples or text-keyed dicts of these.

    `per_user` and `per_item` name the attributes that are arrays with a row for each code. They are given zero rows
    for new codes before `update` runs, are put back if an update fails, and a forgotten user's rows are zeroed.
    """

    per_user: ClassVar[tuple[str, ...]] = ()
    per_item: ClassVar[tuple[str, ...]] = ()

    def fit(self, table: Table, seed: int) -> None:
        """Learn from every review. A code may have no reviews, and a column may have no ratings."""

    def update(self, table: Table, change: Change) -> None:
        """Take in a change that the table already holds.

        Write in place only to the rows `change.users` and `change.items` of the per-user and per-item arrays. Any
        other attribute must be replaced and not mutated, so that a failed update can be undone.
        """

    def learnt(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name.endswith("_") and not name.startswith("_")}

    def family(self) -> Iterator[Part]:
        """This part and the parts that it holds directly in public attributes, at any depth."""
        yield self
        for name, value in vars(self).items():
            if isinstance(value, Part) and not name.startswith("_"):
                yield from value.family()

    def arrays(self, names: tuple[str, ...]) -> Iterator[tuple[str, Array]]:
        """Those of the named arrays that this part has learnt."""
        return ((name, array) for name in names if (array := getattr(self, name, None)) is not None)


class InPasses(Part):
    """A part that sees the reviews only in passes over blocks of rows, so that it can also learn on a cluster."""

    def fit(self, table: Table, seed: int) -> None:
        self.learn(run_here(table), table, seed)

    def learn(self, run: Run, table: Table, seed: int) -> None:
        """Fit with `run` making every pass. Of the table, only the counts, scales, features and clock may be read."""
        raise NotImplementedError

    def resume(self, run: Run, table: Table, seed: int) -> None:
        """Learn again, from a table with the same codes and somewhat more reviews. A part may start where it was."""
        self.learn(run, table, seed)


class FromDataset(Part):
    """A part that also holds reviews out to learn from. It does so through a `Dataset`, which may be on a cluster."""

    def fit(self, table: Table, seed: int) -> None:
        self.learn(Dataset(table), seed)

    def learn(self, data: Dataset, seed: int) -> None:
        raise NotImplementedError
