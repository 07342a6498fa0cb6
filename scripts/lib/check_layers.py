"""Checks that includes go one way: a folder includes only itself and lower layers."""

import graphlib
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

LAYERS = [
    ["include/bregot"],
    ["kernels/common"],
    ["kernels/simplex"],
    ["kernels/rounds"],
    [f"kernels/{name}" for name in ("rules", "transport", "learners", "variational", "combine")],
    ["kernels/calibration", "kernels/layers"],
    ["kernels/cpu", "kernels/cuda"],
    ["src/core"],
    ["src/backends"],
    ["src/solvers"],
    ["src/rules"],
    ["src/models"],
    ["src/report", "src/screening"],
    ["src/streams"],
    ["src/command", "python/src", "include/bregot/experimental"],
]
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
# Those on top keep to the public API, but for these.
BELOW_THE_API = {
    "src/command": ("src/core/files/", "src/core/text/", "src/core/checkpoint/list_visitor.hpp"),
    "python/src": (),
    "include/bregot/experimental": ("kernels/",),
}
OTHER_TESTS = {"support", "fuzz", "install"}


def folder_of(path: Path) -> str | None:
    return next((str(parent) for parent in path.parents if str(parent) in LEVELS), None)


def includes(path: Path) -> Iterator[Path]:
    for name in re.findall(r'^#include [<"](.+)[>"]', path.read_text(), re.MULTILINE):
        places = (path.parent, Path(), Path("include"), Path("src/command"))
        if found := next((place / name for place in places if (place / name).is_file()), None):
            yield found


def allows(source: str, included: Path) -> bool:
    target = folder_of(included)
    if target is None or target == source:
        return target == source
    if source in BELOW_THE_API and target != "include/bregot":
        return str(included).startswith(BELOW_THE_API[source])
    return LEVELS[target] < LEVELS[source]


def problems(paths: list[Path]) -> Iterator[str]:
    graph: dict[Path, set[Path]] = {}
    mirrored = {"kernels", *OTHER_TESTS, *(folder.name for folder in Path("src").iterdir())}
    for path in paths:
        if path.parts[0] == "tests":
            if path.parts[1] not in mirrored:
                yield f"{path}: tests/ has a folder for each of src/, and no loose source"
        elif (source := folder_of(path)) is None:
            yield f"{path} is in no layer"
        else:
            for included in includes(path):
                if not allows(source, included):
                    yield f"{path} may not include {included}"
                # The command's folders are one program, which shares its top-level headers.
                if included.parent != path.parent and source != "src/command":
                    graph.setdefault(path.parent, set()).add(included.parent)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "these folders include each other: " + ", ".join(map(str, error.args[1]))


def main() -> None:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    folders = ["include", "kernels", "src", "python/src", "tests"]
    names = subprocess.check_output([*listing, *folders], text=True).splitlines()
    sources = [Path(name) for name in names if name.endswith((".cpp", ".hpp", ".cu", ".cuh"))]
    if found := list(problems(sources)):
        raise SystemExit("\n".join(found))


if __name__ == "__main__":
    main()
