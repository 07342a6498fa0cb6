"""Times a forward and a backward pass of bregot.torch beside its peers, and prints a table.

Both sides must find the same value and gradients before they are timed.
"""

import argparse
import math
import re
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import bregot.torch as layers
import torch
from compare import figure
from torch import Tensor

Layer = Callable[..., Tensor]
HEADS, SMALL = 8, (24, 24)
TURNS = 3  # A machine's speed drifts, so the sides take turns.
ALPHA, TOLERANCE = 0.01, 1e-5  # Of Sinkhorn.


@dataclass(frozen=True)
class Row:
    case: str
    label: str
    inputs: Callable[[int, int], list[Tensor]]
    shape: tuple[int, int]
    ours: Layer
    peer: str
    theirs: Layer
    target: float | None = None


def scores(rows: int, length: int) -> list[Tensor]:
    return [torch.randn(HEADS, rows // HEADS, length)]


def scores_and_alphas(rows: int, length: int) -> list[Tensor]:
    return [*scores(rows, length), torch.linspace(1.1, 1.9, HEADS).reshape(HEADS, 1, 1)]


def clouds(targets: int, sources: int) -> list[Tensor]:
    return [torch.rand(targets, 2), torch.rand(sources, 2)]


def table(targets: int, sources: int) -> list[Tensor]:
    return [torch.cdist(*clouds(targets, sources)) ** 2]


def from_entmax(name: str, *arguments: Tensor, **settings: float) -> Tensor:
    import entmax

    return getattr(entmax, name)(*arguments, **settings)


def sinkhorn(*given: Tensor) -> Tensor:
    cost = given[0] if len(given) == 1 else (given[0], given[1])
    return layers.sinkhorn(cost, alpha=ALPHA, tolerance=TOLERANCE).value


def pot(*given: Tensor, unrolled: bool) -> Tensor:
    """The same value from the iteration without logarithms, which is POT's fastest."""
    import ot

    cost = given[0] if len(given) == 1 else ot.dist(*given)
    size = len(cost)
    even = cost.new_full((size,), 1 / size)
    with torch.set_grad_enabled(unrolled):
        # POT stops on the 2-norm, and bregot on the 1-norm.
        plan, log = ot.sinkhorn(even, even, cost, ALPHA, stopThr=TOLERANCE / size**0.5, log=True)
        logs = (size * log["u"]).log().mean() + (size * log["v"]).log().mean()
    return ALPHA * logs + (0 if unrolled else (plan * (cost - cost.detach())).sum())


def all_rows() -> Iterator[Row]:
    """Those with a target have the shapes of compare_targets.py."""
    long, fewer, short = (4096, 1024), (1024, 1024), (8192, 64)
    for name in ("sparsemax", "entmax15"):
        ours, theirs = getattr(layers, name), partial(from_entmax, name)
        for shape, target in ((long, 30), (short, None)):
            yield Row(name, f"`{name}`", scores, shape, ours, "entmax", theirs, target)
    # 50 steps are its default, and 24 the fewest for a float.
    for shape, steps, target in ((fewer, 50, 50), (fewer, 24, None), (short, 50, None)):
        peer = f"`entmax_bisect`, {steps} steps"
        bisect = partial(from_entmax, "entmax_bisect", n_iter=steps)
        ours, theirs = partial(layers.entmax, alpha=1.25), partial(bisect, alpha=1.25)
        yield Row("entmax/fixed", "`entmax`, α = 1.25", scores, shape, ours, peer, theirs, target)
        learned = "entmax/learned", "`entmax`, a learned α for each head", scores_and_alphas
        yield Row(*learned, shape, layers.entmax, peer, bisect, target)
    softmax = "`torch.softmax`", partial(torch.softmax, dim=-1)
    yield Row("softmax", "`normalise`, `kl`", scores, long, layers.normalise, *softmax)
    for inputs, label in ((clouds, "two clouds"), (table, "a table")):
        case = f"sinkhorn/{inputs.__name__}", f"`sinkhorn`, {label}", inputs, (2000, 2000), sinkhorn
        yield Row(*case, "POT with autograd", partial(pot, unrolled=True), 5)
        yield Row(*case, "POT, with its plan as the gradient", partial(pot, unrolled=False))


def both_passes(layer: Layer, leaves: list[Tensor], cotangent: Tensor) -> list[Tensor]:
    output = layer(*leaves)
    results = [output.detach(), *torch.autograd.grad(output, leaves, cotangent)]
    if output.is_cuda:
        torch.cuda.synchronize()
    return results


def best_seconds(job: Callable[[], object], device: str, patience: float = 0.3) -> float:
    clock = time.process_time if device == "cpu" else time.perf_counter
    times: list[float] = []
    while sum(times) < patience:
        start = clock()
        job()
        times.append(clock() - start)
    return min(times)


def cells_of(row: Row, device: str, check: bool) -> list[str]:
    torch.manual_seed(1)
    given = row.inputs(*SMALL if check else row.shape)
    leaves = [tensor.to(device).requires_grad_() for tensor in given]
    cotangent = torch.randn_like(row.ours(*leaves))
    jobs = [partial(both_passes, layer, leaves, cotangent) for layer in (row.ours, row.theirs)]
    try:
        for ours, theirs in zip(*(job() for job in jobs), strict=True):
            error = (ours - theirs).norm() / ours.norm()
            if not error < 2e-3:
                raise SystemExit(f"{row.peer} disagrees with {row.case}, by {error:.2g}")
    except ImportError as missing:
        if check:
            raise
        print(f"==> No peer for {row.case}: {missing}", file=sys.stderr)
        del jobs[1]
    if check:
        return ["agrees", ""]
    best = [math.inf] * len(jobs)
    for _ in range(TURNS):
        best = [
            min(least, best_seconds(job, device)) for least, job in zip(best, jobs, strict=True)
        ]
    times = " / ".join(figure(1e3 * seconds) for seconds in best)
    if len(best) == 1:
        return [times, "no peer"]
    ratio = best[1] / best[0]
    mark = "**" * (device == "cpu" and ratio < (row.target or 0))
    return [times, f"{mark}{figure(ratio)}×{mark}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--only", default="", help="a regular expression for the cases to keep")
    parser.add_argument("--check", action="store_true", help="only compare results, at small sizes")
    options = parser.parse_args()
    torch.set_num_threads(1)
    print("| layer | shape | peer | ms: bregot / peer | ratio | target |\n" + "|---" * 6 + "|")
    for row in all_rows():
        if re.search(options.only, f"layers/{row.case}"):
            cells = cells_of(row, options.device, options.check)
            target = f"{row.target}×" if row.target and options.device == "cpu" else ""
            shape = " × ".join(map(str, SMALL if options.check else row.shape))
            print("|", " | ".join([row.label, shape, row.peer, *cells, target]), "|", flush=True)


if __name__ == "__main__":
    main()
