"""The jobs that a GPU is for: each one's case of bregot_bench, its peer and its target."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import rule_peers as rules
import solver_peers as solvers
from array_libraries import Job, Library
from auto_peer import Auto
from case_arrays import Arrays
from compare import Shape, text

Peer = Callable[[Library, Arrays], Job]

# What a target is against.
BEST_PEER = "the best peer"
ALL_CORES = "the CPU"
ONE_THREAD = "one CPU thread"
TWO_GEMMS = "two gemms"
COPY = "a copy"


@dataclass(frozen=True)
class Row:
    label: str
    name: str  # With fields for the device and the shape.
    shape: Shape
    small: Shape  # For the peers' check, and for a simulator.
    target: float
    against: str = BEST_PEER
    peer: Peer | None = None
    floor: Peer | None = None  # What `against` names, if that is no solver.
    in_torch: bool = True

    def case(self, device: str, small: bool = False) -> str:
        return self.name.format(device, text(self.small if small else self.shape))


def many_problems(label: str, name: str, peer: Peer) -> Row:
    return Row(f"Many small problems, {label}", name, (2000, 30_000, 10), (30, 4, 10), 5, peer=peer)


def long_replay(rate: str, target: float, peer: Peer) -> Row:
    return Row(
        f"One long replay, rate {rate}",
        f"replay/{{}}/f32/kl/{rate}/{{}}/losses",
        (100_000, 1, 1000),
        (40, 1, 20),
        target,
        ONE_THREAD,
        peer,
        in_torch=rate != "auto",  # Its graph would have half a million kernels.
    )


def solves(label: str, name: str, shape: Shape, small: Shape, peer: Peer | None = None) -> Row:
    return Row(label, name, shape, small, 10, ALL_CORES, peer)


def normaliser(divergence: str, shape: Shape, target: float) -> Row:
    name = f"normalise/{{}}/f32/{divergence}/automatic/{{}}/1"
    peer = solvers.softmax if divergence == "kl" else None
    label = f"The normaliser, `{divergence}`"
    return Row(label, name, shape, (2, 40), target, COPY, peer, solvers.copy)


ROWS = (
    many_problems("`auto`", "replay/{}/f32/auto/auto/{}", partial(rules.replay, Auto)),
    many_problems(
        "`ml-poly`", "replay/{}/f32/ml-poly/auto/{}", partial(rules.replay, rules.MlPoly)
    ),
    many_problems("a budget", "replay/{}/f32/auto/auto/{}/0.2", partial(rules.budget, most=0.2)),
    many_problems("a bandit", "replay/{}/f32/auto/auto/{}/bandit", rules.bandit),
    Row(
        "Many small problems, `auto`, from a column-major table on the host",
        "frame/{}/f32/auto/auto/{}",
        (2000, 30_000, 10),
        (3, 4, 10),
        3,
        ALL_CORES,
    ),
    Row(
        "A huge learner set",
        "learners/{}/f32/linear/0.01/{}/replay",
        (1000, 64, 10**6),
        (20, 4, 40),
        3,
        peer=partial(rules.learner_set, rate=0.01),
    ),
    long_replay("0.01", 50, partial(rules.leader_on_losses, rate=0.01)),
    long_replay("auto", 20, partial(rules.replay, rules.AutomaticRate)),
    Row(
        "A batch of Sinkhorn problems, 100 iterations",
        "sinkhorn/{}/f32/matrix/0.05/{}/100",
        (256, 4096),
        (3, 24),
        1 / 1.2,
        TWO_GEMMS,
        partial(solvers.sinkhorn, alpha=0.05, iterations=100),
        partial(solvers.two_gemms, alpha=0.05, iterations=100),
    ),
    Row(
        "Sinkhorn between two clouds, 10 iterations",
        "sinkhorn/{}/f32/clouds/0.2/{}/10",
        (1, 50_000),
        (1, 24),
        2,
        peer=partial(solvers.clouds, alpha=0.2, iterations=10),
    ),
    solves(
        "K_α solves, the closed form",
        "step/{}/f32/zero-one/0.1/{}/closed-form",
        (4096, 256),
        (3, 24),
        partial(solvers.closed_form, alpha=0.1),
    ),
    solves(
        "Transport steps, `squared`", "step/{}/f32/squared/0.05/{}/automatic", (4096, 256), (2, 24)
    ),
    solves(
        "A transport step, `absolute`",
        "step/{}/f32/absolute/0.05/{}/automatic",
        (1, 10**6),
        (1, 40),
    ),
    solves(
        "`ridge`",
        "replay/{}/f32/ridge:10/auto/{}",
        (64, 4096, 256),
        (12, 2, 8),
        partial(rules.replay, rules.Ridge, penalty=10),
    ),
    normaliser("kl", (16, 1 << 24), 0.6),
    normaliser("euclidean", (16, 1 << 24), 0.45),
    normaliser("kl", (1 << 20, 256), 0.85),
    normaliser("euclidean", (1 << 20, 256), 0.85),
)
