"""Online aggregation of very many learners, on the CPU and in CUDA.

>>> import bregot
>>> mix = bregot.Aggregator(["low", "high"], loss="square")
>>> trace = mix.replay([[1.0, 3.0], [2.0, 4.0]], [2.0, 3.0])
>>> mix.forecast([3.0, 5.0])
4.0
"""

from . import _core
from ._accounts import Account, Spending, Trace
from ._aggregator import Aggregator
from ._context import Capabilities, Context, capabilities
from ._costs import Cost
from ._errors import CheckpointError, DataError, Status
from ._normaliser import Normaliser, normalise
from ._rules import (
    Auto,
    Boa,
    FixedShare,
    Leader,
    Mirror,
    MlEwa,
    MlPoly,
    MlProd,
    Ogd,
    Ridge,
    Rule,
    Tracking,
    Transport,
    TransportLeader,
    TransportProximal,
    Uniform,
)

__version__: str = _core.version()

__all__ = [
    "Account",
    "Aggregator",
    "Auto",
    "Boa",
    "Capabilities",
    "CheckpointError",
    "Context",
    "Cost",
    "DataError",
    "FixedShare",
    "Leader",
    "Mirror",
    "MlEwa",
    "MlPoly",
    "MlProd",
    "Normaliser",
    "Ogd",
    "Ridge",
    "Rule",
    "Spending",
    "Status",
    "Trace",
    "Tracking",
    "Transport",
    "TransportLeader",
    "TransportProximal",
    "Uniform",
    "capabilities",
    "normalise",
]
