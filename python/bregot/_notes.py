"""What a checkpoint says beside the library's state: the package's note, or the command's."""

import io
import json
import struct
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
        return _command_names(saved), saved.batch() > 1, {}
    try:
        note = json.loads(saved.note(_NOTE))
        labels = [tuple(n) if isinstance(n, list) else n for n in note.get("names") or ()]
        names = Names(labels or saved.size(), pandas=bool(note.get("pandas")))
        if names.count != saved.size():
            raise ValueError(f"it has {names.count} names for {saved.size()}")
        return names, saved.batch() > 1 or bool(note.get("batched")), dict(note.get("facts", {}))
    except (ValueError, TypeError, AttributeError) as error:
        raise CheckpointError(f"the checkpoint's note {_NOTE!r} is damaged: {error}") from None


def _command_note(saved: Checkpoint) -> bytes:
    return saved.note("run.notes") or saved.note("fit.notes")


def _command_names(saved: Checkpoint) -> Names:
    """The columns of a --state file, which follow its version and options; see docs/state.md."""
    note = _command_note(saved)
    if not note:
        return Names(saved.size())
    if saved.note("run.1") or saved.note("fit.1"):
        warnings.warn("this state file has several batches; only the first is read", stacklevel=4)
    rest = io.BytesIO(note)

    def number() -> int:
        return int(struct.unpack("<Q", rest.read(8))[0])

    def texts(count: int) -> list[str]:
        return [rest.read(number()).decode(errors="replace") for _ in range(count)]

    try:
        if number() == 1:
            texts(2 * number())
            if (names := Names(texts(number()))).count == saved.size():
                return names
    except (struct.error, ValueError, OverflowError):
        pass
    warnings.warn(
        "the names of this state file's columns cannot be read, so tables are taken by position: "
        "give their columns in the order that the command had",
        stacklevel=4,
    )
    return Names(saved.size())


def is_the_commands(saved: Checkpoint) -> bool:
    return bool(_command_note(saved))
