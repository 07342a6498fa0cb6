"""The peers of Sinkhorn, the closed-form step and the normaliser, and two floors.

What depends only on the cost is made beforehand, as bregot's solvers make it once.
"""

import numpy as np
from array_libraries import Array, Job, Library, Results, State
from case_arrays import Arrays
from rule_peers import Rule, total


def sinkhorn(library: Library, inputs: Arrays, alpha: float, iterations: int) -> Job:
    """Two matrix products an iteration, with no logarithms and no test for convergence."""
    xp = library.xp

    def step(state: State) -> State:
        u, _, kernel, target, source = state
        v = source / (u @ kernel)
        return target / (v @ kernel.T), v, kernel, target, source

    loop = library.scan(step, iterations)

    def job(kernel: Array, target: Array, source: Array) -> Results:
        u, v, *_ = loop((target + 0, source + 0, kernel, target, source))
        logs = total(target * xp.log(u / target)) + total(source * xp.log(v / source))
        return {"value": alpha * logs}

    return library.compile(
        job, np.exp(-inputs["costs"] / alpha), inputs["target"], inputs["source"]
    )


def two_gemms(library: Library, inputs: Arrays, alpha: float, iterations: int) -> Job:
    """A floor: the products of `sinkhorn` alone."""
    kernel = np.exp(-inputs["costs"] / alpha)
    loop = library.scan(lambda state: (state[0] @ state[1] @ state[1].T, state[1]), iterations)
    # At this scale the rows neither overflow nor vanish, which would change the card's speed.
    kernel /= kernel.sum(1).mean()
    return library.compile(lambda *state: {"rows": loop(state)[0]}, inputs["target"], kernel)


def clouds(library: Library, inputs: Arrays, alpha: float, iterations: int) -> Job:
    """One pair. The compiler fuses each sum with its distances, so no matrix is stored."""
    xp = library.xp

    def potential(here: Array, there: Array, logs: Array) -> Array:
        squares = sum((here[k][:, None] - there[k]) ** 2 for k in range(len(here)))
        return -xp.log(xp.exp(logs - squares).sum(axis=-1))

    def step(state: State) -> State:
        f, _, x, y, target, source = state
        g = potential(y, x, f + xp.log(target))
        return potential(x, y, g + xp.log(source)), g, x, y, target, source

    loop = library.scan(step, iterations)

    def job(x: Array, y: Array, target: Array, source: Array) -> Results:
        f, g, *_ = loop((0 * target, 0 * source, x, y, target, source))
        return {"value": alpha * (total(target * f) + total(source * g))}

    x, y = (inputs[name].T.copy() / alpha**0.5 for name in ("target_points", "source_points"))
    return library.compile(job, x, y, inputs["target"][0], inputs["source"][0])


def closed_form(library: Library, inputs: Arrays, alpha: float) -> Job:
    """The two K_α solves for a uniform prior, and the gap that certifies them."""
    xp = library.xp

    def job(kernel: Array, inverse: Array, losses: Array) -> Results:
        scale = xp.exp(losses / alpha)
        x = (1 / (len(kernel) * (scale @ inverse.T))) @ inverse
        d = (1 / (len(kernel) * (x @ kernel))) @ kernel.T / scale
        return {"weights": scale * x, "gap": alpha * xp.log(xp.amax(d, axis=-1))}

    kernel = np.exp(-inputs["costs"].astype(np.float64) / alpha)
    return library.compile(library.fuse(job), kernel, np.linalg.inv(kernel), inputs["losses"])


def softmax(library: Library, inputs: Arrays) -> Job:
    rule = Rule(library, inputs["scores"].shape[-1])
    job = library.fuse(lambda scores: {"weights": rule.softmax(scores)})
    return library.compile(job, inputs["scores"])


def copy(library: Library, inputs: Arrays) -> Job:
    """A floor."""
    return library.compile(lambda x: {"copy": library.xp.asarray(x, copy=True)}, inputs["scores"])
