"""The peers' versions of each benchmark, as calls that do the job once."""

from collections.abc import Callable

import numpy as np
import torch

Job = Callable[[], object]
TORCH_TYPES = {"f32": torch.float32, "f64": torch.float64}


def normal(shape: tuple[int, ...], precision: str) -> torch.Tensor:
    torch.manual_seed(1)
    return torch.randn(shape, dtype=TORCH_TYPES[precision])


def normaliser(
    peer: str, q: float, shape: tuple[int, ...], precision: str, deviation: float = 1
) -> Job:
    import entmax  # Here, since compare_python.py needs none.

    steps = 24 if precision == "f32" else 50  # Its default, 50, is more than a float needs.
    scores = normal(shape, precision).mul_(deviation)
    output = torch.empty_like(scores)
    jobs: dict[str, Job] = {
        "torch.softmax(out=)": lambda: torch.softmax(scores, -1, out=output),
        "sparsemax": lambda: entmax.sparsemax(scores, -1),
        "entmax15": lambda: entmax.entmax15(scores, -1),
        "entmax_bisect": lambda: entmax.entmax_bisect(scores, q, -1, n_iter=steps),
    }
    return jobs[peer]


def numpy_rounds(shape: tuple[int, ...], precision: str, rate: float | None) -> Job:
    """Exponential weights on forecasts, with the totals that a summary needs.

    With a fixed rate it leaves out the gap, which bregot always computes.
    """
    rounds, _, learners = shape
    forecasts = normal((rounds, learners), precision).numpy()
    targets = normal((rounds,), precision).numpy()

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
