"""Online aggregation of very many learners, on the CPU and in CUDA.

>>> import bregot
>>> mix = bregot.Aggregator(["low", "high"], loss="square")
>>> trace = mix.replay([[1.0, 3.0], [2.0, 4.0]], [2.0, 3.0])
>>> round(mix.forecast([3.0, 5.0]), 6)
4.0
"""

from . import _core, _rules
from ._accounts import Account, IntervalAccount, Spending, Trace
from ._aggregator import Aggregator
from ._combiner import Combiner
from ._combiner_scores import CombinerScore, CombinerScores, Coverage, Rival
from ._context import Capabilities, Context, capabilities
from ._costs import Cost
from ._ensemble import Ensemble
from ._errors import BudgetExhausted, CheckpointError, DataError, Status
from ._learners import LearnerSet
from ._normaliser import Normaliser, normalise
from ._offline import BregmanResult, LossSample, bregman_step, budget_prior, tradeoff_prior
from ._oracles import Oracle, Segment, oracle
from ._reports import FitReport, Report
from ._route_log import RouteLog, RouteTable
from ._route_results import RouteEstimate, RouteEvaluation, RouteOutcome
from ._router import Router, Ticket
from ._router_account import ModelAccount, RoutePrediction, RouterAccount
from ._rules import *  # noqa: F403 (so that a new rule is listed once)
from ._series import SeriesBatch
from ._transport import (
    Coupling,
    TransportStepResult,
    sinkhorn,
    sinkhorn_divergence,
    smooth,
    transport_step,
)
from ._variational import (
    Gaussian,
    Prediction,
    VariationalAccount,
    VariationalLinear,
    VariationalModel,
)
from ._variational_rules import Steps, VariationalRule

__version__: str = _core.version()

__all__ = [
    "Account",
    "Aggregator",
    "BregmanResult",
    "BudgetExhausted",
    "Capabilities",
    "CheckpointError",
    "Combiner",
    "CombinerScore",
    "CombinerScores",
    "Context",
    "Cost",
    "Coupling",
    "Coverage",
    "DataError",
    "Ensemble",
    "FitReport",
    "Gaussian",
    "IntervalAccount",
    "LearnerSet",
    "LossSample",
    "ModelAccount",
    "Normaliser",
    "Oracle",
    "Prediction",
    "Report",
    "Rival",
    "RouteEstimate",
    "RouteEvaluation",
    "RouteLog",
    "RouteOutcome",
    "RoutePrediction",
    "RouteTable",
    "Router",
    "RouterAccount",
    "Segment",
    "SeriesBatch",
    "Spending",
    "Status",
    "Steps",
    "Ticket",
    "Trace",
    "TransportStepResult",
    "VariationalAccount",
    "VariationalLinear",
    "VariationalModel",
    "VariationalRule",
    "bregman_step",
    "budget_prior",
    "capabilities",
    "normalise",
    "oracle",
    "sinkhorn",
    "sinkhorn_divergence",
    "smooth",
    "tradeoff_prior",
    "transport_step",
]
__all__ += _rules.__all__

# Pickles and tracebacks then hold only public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
