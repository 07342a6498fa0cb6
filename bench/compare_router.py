"""Times the router in C++ and from Python beside one in NumPy, and prints Markdown tables.

Times are the least CPU time of many passes through the same requests, on one thread.
"""

import argparse
import importlib
import math
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bregot
import numpy as np
from compare import figure

MODELS, FEATURES, REQUESTS, BUDGET = 11, 16, 2048, 0.6
BATCH, IN_FLIGHT = 256, 100
CPP_TARGET, PYTHON_TARGET = 30, 8
TURNS = 5  # A machine's speed drifts, so the sides take turns.

Maker = Callable[..., bregot.Router]  # Or one with the same `choose` and `feedback`.


class Workload:
    """Dearer models err less, and the features tell how hard and how long a request is."""

    def __init__(self, features: int) -> None:
        random = np.random.default_rng(0)
        self.features = features
        self.usual_costs = np.geomspace(0.05, 5, MODELS)
        hidden = random.normal(size=(REQUESTS, FEATURES))
        self.x = hidden[:, :features].copy()
        errors = np.linspace(0.5, 0.15, MODELS) * (1 + np.tanh(hidden[:, :1]))
        self.losses = (random.random(errors.shape) < errors).astype(float)
        self.costs = self.usual_costs * np.exp(0.3 * hidden[:, 1:2] - 0.045)

    def router(self, make: Maker) -> bregot.Router:
        return make(self.usual_costs, budget=BUDGET, features=self.features, seed=1)

    def in_cpp(self, program: str, job: str, number: int) -> list[float]:
        arrays = np.array(BUDGET), self.usual_costs, self.x, self.losses, self.costs
        done = subprocess.run(
            [program, job, *map(str, (MODELS, self.features, REQUESTS, number))],
            input=b"".join(array.tobytes() for array in arrays),
            stdout=subprocess.PIPE,
            check=True,
        )
        return list(map(float, done.stdout.split()))


def best_seconds(one_pass: Callable[[], object], patience: float = 0.3) -> float:
    times: list[float] = []
    while sum(times) < patience:
        start = time.process_time()
        one_pass()
        times.append(time.process_time() - start)
    return min(times) / REQUESTS


def time_serving(make: Maker, work: Workload, in_flight: int) -> float:
    router, tickets = work.router(make), list[Any]([None] * REQUESTS)
    rows, losses, costs = list(work.x), work.losses.tolist(), work.costs.tolist()

    def serve() -> None:
        for t, due in enumerate(range(1 - in_flight, REQUESTS)):
            if t < REQUESTS:
                tickets[t] = router.choose(rows[t])
            if due >= 0:
                ticket = tickets[due]
                index = ticket.index
                router.feedback(ticket, loss=losses[due][index], cost=costs[due][index])

    return best_seconds(serve)


def time_choices(work: Workload, batch: int) -> float:
    router = work.router(bregot.Router)
    if batch == 1:
        rows = list(work.x)
        return best_seconds(lambda: [router.choose(row) for row in rows])
    tables = np.split(work.x, REQUESTS // batch)
    return best_seconds(lambda: [router.choose_many(table) for table in tables])


def in_turns(*sides: Callable[[], float]) -> list[float]:
    best = [math.inf] * len(sides)
    for _ in range(TURNS):
        best = [min(seconds, side()) for seconds, side in zip(best, sides, strict=True)]
    return best


def print_head(*titles: str) -> None:
    print("\n|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_serving(program: str, peer: Maker) -> None:
    def measure(work: Workload, in_flight: int) -> list[float]:
        return in_turns(
            lambda: time_serving(peer, work, in_flight),
            lambda: work.in_cpp(program, "serve", in_flight)[0],
            lambda: time_serving(bregot.Router, work, in_flight),
        )

    cpp, python = f"ratio (≥ {CPP_TARGET})", f"ratio (≥ {PYTHON_TARGET})"
    print_head("features", "in flight", "NumPy µs", "C++ µs", cpp, "Python µs", python)
    for features in (FEATURES, 0):
        for in_flight in (1, IN_FLIGHT):
            theirs, *ours = measure(Workload(features), in_flight)
            cells = [f"{figure(1e6 * own)} | {figure(theirs / own)}×" for own in ours]
            print_row(features, in_flight, figure(1e6 * theirs), *cells)


def print_batches(program: str) -> None:
    work = Workload(FEATURES)
    times = in_turns(
        lambda: work.in_cpp(program, "choose", 1)[0],
        lambda: work.in_cpp(program, "choose", BATCH)[0],
        lambda: time_choices(work, 1),
        lambda: time_choices(work, BATCH),
    )
    print_head("from", "`choose` µs", f"`choose_many` of {BATCH}, µs for each", "ratio")
    for language, (single, many) in (("C++", times[:2]), ("Python", times[2:])):
        print_row(language, figure(1e6 * single), figure(1e6 * many), f"{figure(single / many)}×")


def memory_in_python(work: Workload, requests: int) -> list[float]:
    router, rows, sizes = work.router(bregot.Router), list(work.x), []
    for _ in range(10):
        for t in range(requests // 10):
            router.choose(rows[t % REQUESTS])
        pages = Path("/proc/self/statm").read_text().split()[1]
        sizes.append(float(pages) * os.sysconf("SC_PAGESIZE"))
    return sizes


def print_memory(program: str, requests: int) -> None:
    work = Workload(FEATURES)
    print_head("from", f"resident MB after {requests // 10:,} requests", f"after {requests:,}")
    for language, sizes in (
        ("C++", work.in_cpp(program, "forget", requests)),
        ("Python", memory_in_python(work, requests)),
    ):
        print_row(language, f"{sizes[0] / 1e6:.1f}", f"{sizes[-1] / 1e6:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the path of bregot_time_router")
    parser.add_argument("--only", default="", help="a regular expression for the cases to keep")
    parser.add_argument(
        "--peer",
        default="router_peer:Router",
        metavar="MODULE:NAME",
        help="what makes the other router, from the costs and the keywords budget, features, seed",
    )
    options = parser.parse_args()
    module, _, name = options.peer.partition(":")
    peer = getattr(importlib.import_module(module), name)
    tables: dict[str, Callable[[], None]] = {
        "router/serving": lambda: print_serving(options.program, peer),
        "router/batches": lambda: print_batches(options.program),
        "router/memory": lambda: print_memory(options.program, 10**7),
    }
    for case, print_table in tables.items():
        if re.search(options.only, case):
            print_table()


if __name__ == "__main__":
    main()
