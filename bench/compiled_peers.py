"""Times numba and JAX on a `replay` case's own data, once they agree with bregot. In seconds."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
import rule_peers
from array_libraries import Jax, Job, on_one_core
from case_arrays import Arrays, printed, require_agreement
from compare import time_peer

UNROLLS = (1, 4)  # Which is faster depends on the shape.


def settings_of(case: str) -> tuple[str, float | None]:
    """The rule, and its rate unless that is automatic."""
    rule, rate = case.split("/")[3:5]
    return rule, None if rate == "auto" else float(rate)


def checked(name: str, program: str, case: str, job: Job) -> Job:
    theirs: Arrays = {key: np.asarray(result) for key, result in job().items()}
    require_agreement(name, case, theirs, printed(program, "--results", case))
    return job


@cache
def numba_job(program: str, case: str) -> Job:
    import numba_peers

    rule, rate = settings_of(case)
    loop: Callable[[Arrays], Arrays] = partial(numba_peers.leader, rate=rate)
    if rule == "ml-poly":
        loop = numba_peers.ml_poly
    return checked("numba", program, case, partial(loop, printed(program, "--inputs", case)))


@cache
def jax_job(program: str, case: str, unroll: int) -> Job:
    rule, rate = settings_of(case)
    inputs = printed(program, "--inputs", case)
    library = Jax("cpu")
    library.real, library.unroll = inputs["values"].dtype.type, unroll
    if rule == "ml-poly":
        job = rule_peers.replay(rule_peers.MlPoly, library, inputs)
    elif rate is None:
        job = rule_peers.replay(rule_peers.AutomaticRate, library, inputs)
    else:
        job = rule_peers.replay(rule_peers.Leader, library, inputs, rate=rate)
    return checked("JAX", program, case, job)


def numba(program: str, case: str, patience: float, precision: str) -> float:
    """`case` has {} for the precision."""
    return time_peer(numba_job(program, case.format(precision)), patience, 0)


def jax(program: str, case: str, patience: float, precision: str) -> float:
    with on_one_core():
        from jax import enable_x64

        with enable_x64(precision == "f64"):
            jobs = [jax_job(program, case.format(precision), unroll) for unroll in UNROLLS]
            return min(time_peer(job, patience / len(jobs), 0) for job in jobs)
