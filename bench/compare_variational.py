"""Times online variational inference beside its peers, and prints Markdown tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from compare import PRECISIONS, figure, parse_options, time_bregot, time_peer
from compare_learners import peak_bytes

MILLION = 10**6


@dataclass(frozen=True)
class Job:
    """A case of bregot_bench, but for its precision. The defaults are the library's."""

    rule: str
    rounds: int = 50_000
    batch: int = 1
    features: int = 54
    loss: str = "square"
    rows: str = "dense"
    rate: float | None = None
    standardize: bool = True
    call: str = "replay"

    def plain(self) -> "Job":
        """What the peers do: no scaling, and a constant rate that keeps every loss stable."""
        return replace(self, rate=0.1 / self.features, standardize=False)

    def case(self, precision: str) -> str:
        rate = f"{self.rate:.3g}" if self.rate else "auto"
        shape = f"{self.rounds}x{self.batch}x{self.features}"
        scaling = "standardize" if self.standardize else "raw"
        words = [self.rule, rate, shape, self.loss, self.rows, scaling, self.call]
        return "/".join(["variational", "cpu", precision, *words])

    def label(self) -> str:
        rule = "`ngvi`, full covariance" if self.rule == "full" else f"`{self.rule}`"
        notes = [self.rows * (self.rows != "dense"), "plain" * (not self.standardize)]
        notes.append("`update`" * (self.call == "update"))
        return ", ".join([rule, self.loss, *filter(None, notes)])

    def size(self) -> int:
        """The values that it reads, counting a shared row for each problem."""
        return self.rounds * self.batch * int(self.rows.partition(":")[2] or self.features)


@dataclass(frozen=True)
class Row:
    job: Job
    peer: str
    target: str = ""
    other: Job | None = None  # A job of bregot's own that is the peer, scaled to the same size.


def all_rows() -> Iterator[Row]:
    for loss in ("square", "hinge", "logistic"):
        yield Row(Job("svb", loss=loss).plain(), "river", "100")
        yield Row(Job("svb", loss=loss), "river with its scaler", "100")
        yield Row(Job("oga", loss=loss).plain(), "scikit-learn", "1.5")
        yield Row(Job("oga", loss=loss), "scikit-learn with its scaler")
    yield Row(Job("svb", call="update").plain(), "river")
    svb = Job("svb")
    for rule in ("oga-el", "sva", "ngvi"):
        yield Row(Job(rule), "`svb`", other=svb)
    yield Row(Job("full", rounds=5000), "`svb`", other=svb)
    yield Row(Job("svb", features=MILLION, rows="sparse:54"), "dense, d = 54", other=svb)
    # Time is linear where these ratios stay near 1.
    for rounds in (5000, 500_000):
        yield Row(Job("svb", rounds=rounds), "T = 50,000, scaled", other=svb)
    for batch in (100, 10_000):
        yield Row(Job("svb", rounds=100, batch=batch, rows="shared"), "B = 1, scaled", other=svb)
    wide = Job("svb", rounds=16_000, features=1000)
    for features in (10**4, 10**5, MILLION):
        job = Job("svb", rounds=16 * MILLION // features, features=features)
        yield Row(job, "d = 1000, scaled", other=wide)


def peer_time(row: Row, precision: str) -> float:
    import variational_peers as peers  # Here, so that this process is small in `print_memory`.

    job = row.job
    if row.peer.startswith("river"):
        rounds = 2000  # It takes the same time for each row.
        loop = peers.river_rows((rounds, job.features), job.loss, job.standardize)
        return time_peer(loop, 0.5) * job.rounds / rounds
    shape_of_table = (job.rounds, job.features)
    return time_peer(peers.sgd_pass(shape_of_table, job.loss, job.standardize, precision), 0.5)


def cases_of(row: Row) -> list[str]:
    jobs = filter(None, (row.job, row.other))
    return [job.case(precision) for job in jobs for precision in PRECISIONS]


def print_memory(program: str, only: str) -> None:
    jobs = [Job("svb", rounds=rounds) for rounds in (400_000, 4_000_000)]
    if not re.search(only, jobs[0].case("f32")):
        return
    print("\n| `svb` replay in f32, T | the rows, MB | peak beyond them, MB |\n|---|---|---|")
    for job in jobs:
        data = 4e-6 * job.rounds * (job.features + 1)
        peak = 1e-6 * peak_bytes(program, job.case("f32"))
        print(f"| {job.rounds:,} | {data:.0f} | {peak - data:.0f} |", flush=True)


def print_times(program: str, rows: list[Row]) -> None:
    print("\nns for each row of each problem: bregot / peer.", end=" ")
    print("A plain job has a constant rate and no scaling.\n")
    print("| job | T × B × d | peer | f32 ns | f32 ratio | f64 ns | f64 ratio | target |")
    print("|---|---|---|---|---|---|---|---|")
    # A CPU's speed drifts, so the two sides take turns.
    for row in rows:
        ours = time_bregot(program, cases_of(row))
        job = row.job
        cells = [job.label(), f"{job.rounds} × {job.batch} × {job.features}", row.peer]
        for precision in PRECISIONS:
            own = ours[job.case(precision)]
            if row.other:
                theirs = ours[row.other.case(precision)] * job.size() / row.other.size()
            else:
                theirs = peer_time(row, precision)
            each = 1e9 / (job.rounds * job.batch)
            cells += [f"{figure(own * each)} / {figure(theirs * each)}", f"{figure(theirs / own)}×"]
        print("|", " | ".join([*cells, row.target and f"{row.target}×"]), "|", flush=True)


def main() -> None:
    options = parse_options(__doc__)
    rows = [row for row in all_rows() if re.search(options.only, row.job.case("f32"))]
    if rows:
        print_memory(options.program, options.only)  # First, while this process is small.
        print_times(options.program, rows)


if __name__ == "__main__":
    main()
