"""The peers' versions of each benchmark, as calls that do the job once and wait for it."""

from collections.abc import Callable

import numpy as np
import torch

Job = Callable[[], object]
TORCH_TYPES = {"f32": torch.float32, "f64": torch.float64}


def waited(job: Job, device: str) -> Job:
    if device == "cpu":
        return job

    def run() -> None:
        job()
        torch.cuda.synchronize()

    return run


def normal(shape: tuple[int, ...], precision: str, device: str) -> torch.Tensor:
    torch.manual_seed(1)
    return torch.randn(shape, dtype=TORCH_TYPES[precision], device=device)


def multiply_adds(count: int, steps: int, precision: str) -> Job:
    """So many for each of `count` values on the GPU, in a kernel that needs no nvcc."""
    body = "a = a * x + x; b = b * x + x; " * (steps // 2)
    code = f"template <typename T> T chains(T x) {{ T a = x, b = -x; {body} return a + b; }}"
    kernel = torch.cuda.jiterator._create_jit_fn(code)
    values = torch.rand(count, dtype=TORCH_TYPES[precision], device="cuda")
    run = waited(lambda: kernel(values), "cuda")
    run()  # The first call compiles, and a long call is not repeated.
    return run


def bisect(scores: torch.Tensor, q: float) -> torch.Tensor:
    """entmax for q > 1 by plain bisection, with one step for each bit of the precision."""
    scaled = scores * (q - 1)
    top = scaled.amax(-1, keepdim=True)
    low, high = top - 1, top - scores.shape[-1] ** (1 - q)
    for _ in range(24 if scores.dtype == torch.float32 else 53):
        middle = (low + high) / 2
        weights = (scaled - middle).clamp(min=0) ** (1 / (q - 1))
        heavy = weights.sum(-1, keepdim=True) >= 1
        low, high = torch.where(heavy, middle, low), torch.where(heavy, high, middle)
    return weights


def normaliser(
    peer: str, q: float, shape: tuple[int, ...], precision: str, device: str, deviation: float = 1
) -> Job:
    scores = normal(shape, precision, device).mul_(deviation)
    output = torch.empty_like(scores)
    jobs: dict[str, Job] = {
        "torch.softmax": lambda: torch.softmax(scores, -1),
        "torch.softmax(out=)": lambda: torch.softmax(scores, -1, out=output),
        "PyTorch bisection": lambda: bisect(scores, q),
        "copy": lambda: output.copy_(scores),
    }
    if peer not in jobs:
        import entmax  # Only the CPU table needs it, and a GPU machine may lack it.

        jobs["sparsemax"] = lambda: entmax.sparsemax(scores, -1)
        jobs["entmax15"] = lambda: entmax.entmax15(scores, -1)
        steps = 24 if precision == "f32" else 50  # Its default, 50, is more than a float needs.
        jobs["entmax_bisect"] = lambda: entmax.entmax_bisect(scores, q, -1, n_iter=steps)
    return waited(jobs[peer], device)


def numpy_rounds(shape: tuple[int, ...], precision: str, rate: float | None) -> Job:
    """Exponential weights on forecasts, with the totals that a summary needs.

    With a fixed rate it leaves out the gap, which bregot always computes.
    """
    rounds, _, learners = shape
    forecasts = normal((rounds, learners), precision, "cpu").numpy()
    targets = normal((rounds,), precision, "cpu").numpy()

    def run() -> object:
        sums, totals = np.zeros_like(forecasts[0]), np.zeros_like(forecasts[0])
        mixture_loss, forecast_loss, gap = 0.0, 0.0, 1.0
        for x, y in zip(forecasts, targets, strict=True):
            step = rate or float(np.log(learners) / gap)
            weights = np.exp(-step * (sums - sums.min()))
            weights /= weights.sum()
            forecast = weights @ x
            losses = (x - y) ** 2
            totals += losses
            mixture_loss += weights @ losses
            forecast_loss += (forecast - y) ** 2
            signal = 2 * (forecast - y) * (x - forecast)
            sums += signal
            if rate is None:
                least = signal.min()
                gap += np.log(weights @ np.exp(-step * (signal - least))) / step - least
        return totals, mixture_loss, forecast_loss

    return run


def torch_rounds(shape: tuple[int, ...], precision: str, rate: float, device: str) -> Job:
    """The fixed-rate loop above for a batch, with no host wait until the end."""
    forecasts = normal(shape, precision, device)
    targets = normal((*shape[:2], 1), precision, device)

    def run() -> object:
        sums, totals = torch.zeros_like(forecasts[0]), torch.zeros_like(forecasts[0])
        mixture_loss = torch.zeros_like(targets[0])
        for x, y in zip(forecasts, targets, strict=True):
            weights = torch.softmax(-rate * sums, -1)
            forecast = (weights * x).sum(-1, keepdim=True)
            losses = (x - y) ** 2
            totals += losses
            mixture_loss += (weights * losses).sum(-1, keepdim=True)
            sums += 2 * (forecast - y) * (x - forecast)
        return totals, mixture_loss

    return waited(run, device)
