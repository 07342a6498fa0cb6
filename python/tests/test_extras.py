"""The optional modules and the examples, each in a process of its own."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("sklearn", "sklearn", "sklearn"),
        ("plotting", "matplotlib", "plot"),
        ("distributed", "dask", "dask"),
        ("distributed", "distributed", "dask"),
        ("torch", "torch", "torch"),
        ("jax", "jax", "jax"),
    ],
)
def test_a_missing_library_names_its_extra(module, library, extra):
    script = f"import sys; sys.modules[{library!r}] = None; import bregot.{module}"
    error = python("-c", script).stderr.splitlines()[-1]
    assert error.startswith(f"ImportError: bregot.{module} needs")
    assert error.endswith(f"pip install 'bregot[{extra}]'")


def test_the_package_imports_none_of_them():
    loaded = python("-c", "import sys, bregot; print(*sys.modules)").stdout.split()
    assert "bregot" in loaded
    assert not {"sklearn", "matplotlib", "dask", "pandas", "torch", "jax"} & set(loaded)


def figures(example, *arguments):
    """The numbers of each line that it prints, by the words before them."""
    done = python(EXAMPLES / example, *arguments)
    assert done.returncode == 0, done.stderr
    rows = (re.split(r"  +", line.strip()) for line in done.stdout.splitlines())
    return {
        name: [float(cell.rstrip("%")) for cell in cells]
        for name, *cells in rows
        if cells and all(re.fullmatch(r"[\d.]+%?", cell) for cell in cells)
    }


def test_combine_forecasts(tmp_path):
    errors = figures("combine_forecasts.py", tmp_path / "picture.png")
    assert len(errors) == 8
    assert min(errors, key=errors.get) == "mixture"
    assert (tmp_path / "picture.png").read_bytes().startswith(b"\x89PNG")


def test_route_models():
    """Threads decide the order of the feedback, so this asserts only what holds in any order."""
    rows = figures("route_models.py")
    (budget,), (spent, wrong, served, judged) = rows.pop("budget"), rows.pop("router")
    assert spent <= 1.005 * budget
    assert served == 3000 == sum(row[2] for row in rows.values())
    assert 1900 < judged == sum(row[3] for row in rows.values()) < 2100
    costs, errors, *_ = zip(*rows.values(), strict=True)
    assert wrong < 0.8 * np.interp(budget, costs, errors)  # That of a mixture blind to features.
