"""Times the command on a .npy table, and a NumPy loop on the same file. In seconds."""

import json
import subprocess
import tempfile
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from case_arrays import Arrays, require_agreement
from compare import Shape, time_peer
from forecast_peers import exponential_weights, normal_rounds

RATE = 0.01


class Table:
    """Uniform losses, or normal targets and then their forecasts. It is written on first use."""

    def __init__(self, program: str, shape: Shape, forecasts: bool) -> None:
        self.command = Path(program).with_name("bregot")
        self.shape = shape
        self.forecasts = forecasts

    @cached_property
    def folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()

    def path(self, precision: str) -> Path:
        path = Path(self.folder.name, f"{precision}.npy")
        if path.exists():
            return path
        if self.forecasts:
            errors, targets = normal_rounds(self.shape[0], self.shape[1], precision)
            np.save(path, np.column_stack([targets, targets[:, None] + errors]))
        else:
            losses = np.random.default_rng(0).random(self.shape)
            np.save(path, losses.astype(np.float32 if precision == "f32" else np.float64))
        return path

    def run_command(self, precision: str) -> bytes:
        options = ["--rule", "leader", "--rate", str(RATE), "--precision", precision]
        options += ["--threads", "1", "--json", *["--target", "1"] * self.forecasts]
        line = [str(self.command), "run", str(self.path(precision)), *options]
        return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout

    def time_command(self, patience: float, precision: str) -> float:
        """The whole process."""
        self.path(precision)
        return time_peer(partial(self.run_command, precision), patience, 0)

    def run_numpy(self, precision: str) -> Arrays:
        table = np.load(self.path(precision))
        values, targets = (table[:, 1:], table[:, 0]) if self.forecasts else (table, None)
        return exponential_weights(values, targets, RATE)

    def time_numpy(self, patience: float, precision: str) -> float:
        """`np.load` and the loop, but not the start of Python."""
        ours = {"mixture_loss": np.array(json.loads(self.run_command(precision))["mixture_loss"])}
        require_agreement("the NumPy loop", "the command", self.run_numpy(precision), ours)
        return time_peer(partial(self.run_numpy, precision), patience)
