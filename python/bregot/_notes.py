"""What a checkpoint says beside the library's state: the package's note, or stored names."""

import json
import warnings
from collections.abc import Hashable
from typing import Any

import numpy as np

from ._core import Checkpoint
from ._errors import CheckpointError
from ._names import Names

_NOTE = "python"


def _plain(label: Hashable) -> object:
    """As JSON holds it, if that keeps the text by which it is matched."""
    plain = label.item() if isinstance(label, np.generic) else label
    parts = plain if isinstance(plain, tuple) else [plain]
    kept = all(type(part) in (int, float, bool, str) for part in parts)
    return plain if kept and str(plain) == str(label) else str(label)


def write_note(saved: Checkpoint, names: Names, batched: bool, facts: dict[str, Any]) -> None:
    labels = names.labels and [_plain(label) for label in names.labels]
    note = {"names": labels, "pandas": names.pandas, "batched": batched, "facts": facts}
    saved.set_note(_NOTE, json.dumps(note).encode())


def read_note(saved: Checkpoint) -> tuple[Names, bool, dict[str, Any]]:
    """The names, whether results have an axis for the batch, and the facts."""
    if not saved.note(_NOTE):
        return _stored_names(saved), saved.problems() > 1, {}
    try:
        note = json.loads(saved.note(_NOTE))
        labels = [tuple(n) if isinstance(n, list) else n for n in note.get("names") or ()]
        names = Names(labels or saved.size(), pandas=bool(note.get("pandas")))
        if names.count != saved.size():
            raise ValueError(f"it has {names.count} names for {saved.size()}")
        batched = saved.problems() > 1 or bool(note.get("batched"))
        return names, batched, dict(note.get("facts", {}))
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
