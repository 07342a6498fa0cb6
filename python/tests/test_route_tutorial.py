"""The programs and commands of docs/route-tutorial.md, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/route-tutorial.md"
NUMBER = r"\d+(?:\.\d+)?"


def test_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch):
    """Figures may be a little off, since one other draw changes all later ones."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    commands = 0
    for language, text in re.findall(r"```(\w*)\n(.*?)```", PAGE.read_text(), re.S):
        if language == "python":
            (tmp_path / text.splitlines()[0].removeprefix("# ")).write_text(text)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
            printed = subprocess.check_output(["bash", "-ec", command], cwd=tmp_path, text=True)
            assert re.sub(NUMBER, "#", printed).split() == re.sub(NUMBER, "#", shown).split()
            found, expected = ([*map(float, re.findall(NUMBER, it))] for it in (printed, shown))
            assert found == pytest.approx(expected, rel=0.05, abs=0.02), command
            commands += 1
    assert commands == PAGE.read_text().count("\n$ ") > 5
