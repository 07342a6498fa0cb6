"""What a checkpoint says beside the library's state: the package's note, or stored names."""

import json
import warnings
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ._core import Checkpoint, route_features
from ._errors import CheckpointError
from ._names import Names

_NOTE = "python"


def _plain(label: Hashable) -> object:
    """As JSON holds it, if that keeps the text by which it is matched."""
    plain = label.item() if isinstance(label, np.generic) else label
    parts = plain if isinstance(plain, tuple) else [plain]
    kept = all(type(part) in (int, float, bool, str) for part in parts)
    return plain if kept and str(plain) == str(label) else str(label)


class Note(NamedTuple):
    """What the package keeps with a learner."""

    names: Names
    axes: dict[str, Names]
    """The labels of its "problems", and of an ensemble's "features"."""
    batched: bool
    """Whether results have an axis for the batch."""
    facts: dict[str, Any]


def _written(names: Names) -> dict[str, object]:
    labels = names.labels and [_plain(label) for label in names.labels]
    return {"names": labels, "pandas": names.pandas}


def _read(written: dict[str, Any], count: int | None = None) -> Names:
    labels = [tuple(n) if isinstance(n, list) else n for n in written.get("names") or ()]
    names = Names(labels or count, pandas=bool(written.get("pandas")))
    if count is not None and names.count != count:
        raise ValueError(f"it has {names.count} names for {count}")
    return names


def write_note(saved: Checkpoint, note: Note) -> None:
    written = _written(note.names) | {"batched": note.batched, "facts": note.facts}
    written["axes"] = {key: _written(names) for key, names in note.axes.items() if names.labels}
    saved.set_note(_NOTE, json.dumps(written).encode())


def read_note(saved: Checkpoint) -> Note:
    if not saved.note(_NOTE):
        axes = {"features": Names(names)} if (names := route_features(saved)) else {}
        return Note(_stored_names(saved), axes, saved.problems() > 1, {})
    try:
        note, counts = json.loads(saved.note(_NOTE)), {"problems": saved.problems()}
        axes = {key: _read(axis, counts.get(key)) for key, axis in note.get("axes", {}).items()}
        batched = saved.problems() > 1 or bool(note.get("batched"))
        return Note(_read(note, saved.size()), axes, batched, dict(note.get("facts", {})))
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointError(f"the checkpoint's note {_NOTE!r} is damaged: {error}") from None


def is_the_commands(saved: Checkpoint) -> bool:
    return bool(saved.note("run.notes") or saved.note("fit.notes"))


def in_current_form(saved: Checkpoint) -> Checkpoint:
    """As it is if the command's notes cannot be read, since its first model still can."""
    try:
        return saved.migrated()
    except CheckpointError:
        return saved


def _stored_names(saved: Checkpoint) -> Names:
    """Those of a `SeriesBatch`'s learners, or the columns of the command's state."""
    if saved.note("fit.notes") and saved.parts():
        warnings.warn("this state file has several batches; only the first is read", stacklevel=5)
    if len(names := saved.names()) == saved.size():
        return Names(names)
    if is_the_commands(saved):
        warnings.warn(
            "the names of this state file's columns cannot be read, so tables are taken by "
            "position: give their columns in the order that the command had",
            stacklevel=5,
        )
    return Names(saved.size())
