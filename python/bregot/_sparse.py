"""SciPy's sparse arrays, as the library takes them."""

from dataclasses import dataclass

from ._call import INDEX, on_host
from ._libraries import Array, DType, Host


@dataclass(frozen=True)
class Compressed:
    """Row t has the entries from ``offsets[t]`` to ``offsets[t + 1]``."""

    offsets: Host
    indices: Host
    values: Host
    columns: int

    def rows(self, first: int, count: int) -> tuple[Host, Host, Host]:
        offsets = self.offsets[first : first + count + 1]
        entries = slice(offsets[0], offsets[-1])
        return offsets - offsets[0], self.indices[entries], self.values[entries]


def compressed(array: Array, name: str, dtype: DType) -> Compressed | None:
    """None for an array that is not sparse."""
    if not hasattr(array, "tocsr"):
        return None
    rows = (array.reshape(1, -1) if array.ndim == 1 else array).tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    offsets, indices = (on_host(part, name, INDEX) for part in (rows.indptr, rows.indices))
    return Compressed(offsets, indices, on_host(rows.data, name, dtype), rows.shape[1])
