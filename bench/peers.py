"""The peers' versions of each benchmark, as calls that do the job once."""

from collections.abc import Callable

import torch

Job = Callable[[], object]
TORCH_TYPES = {"f32": torch.float32, "f64": torch.float64}


def normal(shape: tuple[int, ...], precision: str) -> torch.Tensor:
    torch.manual_seed(1)
    return torch.randn(shape, dtype=TORCH_TYPES[precision])


def normaliser(
    peer: str, q: float, shape: tuple[int, ...], precision: str, deviation: float = 1
) -> Job:
    import entmax  # Here, since the variational peers need none.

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
