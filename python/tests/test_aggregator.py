import copy
import pickle

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

CRITERIA = [1.0, 2.0, 4.0, 8.0]
RULES = [
    *("auto", "leader", "mirror", "transport", "tracking", "fixed-share", "boa", "ml-poly"),
    *("ml-prod", "ml-ewa", "ogd", "ridge", "uniform"),
    bregot.Leader("tsallis:1.5", rate=0.3, correction="quadratic"),
    bregot.Mirror("chi2", rate=0.1),
    bregot.Transport(bregot.Cost("squared", CRITERIA), alpha=2.0),
    bregot.Tracking(1 - np.eye(4), alpha=0.3, rate=0.5),
    bregot.TransportProximal(rate=0.1, method="newton"),
    bregot.TransportLeader("increase", rate=0.1, correction="none"),
    bregot.FixedShare(rate=1.0, share=0.01),
    bregot.MlPoly(forget=0.1),
    bregot.Ridge(penalty=2.0),
]


def forecasts(rounds=40, learners=4):
    random = np.random.default_rng(0)
    y = random.normal(size=rounds)
    return y[:, None] + random.normal(size=(rounds, learners)) * np.arange(1, learners + 1) / 4, y


def is_ridge(rule):
    return getattr(rule, "name", rule) == "ridge"


def forecaster(rule):
    return bregot.Aggregator(4, rule, loss="square", criteria=None if is_ridge(rule) else CRITERIA)


def softmax(scores):
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True)


@pytest.mark.parametrize("dtype, error", [("float64", 1e-12), (np.float32, 1e-5)])
def test_exponential_weights_and_their_account(dtype, error):
    losses = np.random.default_rng(1).random((30, 5))
    prior = np.arange(1, 6) / 15
    mix = bregot.Aggregator(5, bregot.Leader(rate=0.4), prior=prior, average=True, dtype=dtype)
    trace = mix.replay(losses, weights=True)
    expected = softmax(np.log(prior) - 0.4 * np.vstack([np.zeros(5), losses.cumsum(0)]))
    assert mix.weights().dtype == trace.weights.dtype == dtype
    assert_allclose(trace.weights, expected[:-1], error)
    assert_allclose(mix.weights(), expected[-1], error)
    assert_allclose(mix.averaged_weights(), expected[:-1].mean(0), error)
    assert_allclose(trace.mixture_loss, (expected[:-1] * losses).sum(1), error)
    assert trace.forecasts is None and trace.draws is None
    assert_allclose(mix.learner_losses(), losses.sum(0), error)
    account = mix.account()
    assert (account.rounds, account.best_learner) == (30, losses.sum(0).argmin())
    assert account.uniform_loss == pytest.approx(losses.mean(1).sum(), error)
    assert account.regret == pytest.approx(account.mixture_loss - account.best_loss)
    assert account.regret <= account.regret_bound
    assert account.forecast_loss is None and account.spending is None


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: getattr(rule, "name", rule))
def test_rounds_a_replay_and_a_pickled_copy_agree(rule):
    x, y = forecasts()
    x[[3, 25], [1, 2]] = np.nan
    whole, single = forecaster(rule), forecaster(rule)
    trace = whole.replay(x, y, weights=True, draws=not is_ridge(rule))
    for t in range(len(y)):
        if t == 20:
            single = pickle.loads(pickle.dumps(single))
        assert single.forecast(x[t]) == pytest.approx(trace.forecasts[t], 1e-12)
        if trace.draws is not None:
            assert single.draw(~np.isnan(x[t])) == trace.draws[t]
        single.update(x[t], y[t])
    assert_array_equal(single.weights(), whole.weights())
    assert whole.account().forecast_loss == pytest.approx(((trace.forecasts - y) ** 2).sum())
    assert repr(single) == repr(whole)


def test_every_rule_and_setting_reaches_the_library():
    x, y = forecasts()
    found = set()
    others = [
        bregot.Leader("tsallis:1.5", rate=0.3),
        bregot.Leader(rate=0.3),
        bregot.Transport(bregot.Cost("squared", CRITERIA)),
        bregot.TransportLeader("increase", rate=0.1),
        bregot.FixedShare(rate=1.0, share=0.1),
    ]
    for rule in RULES + others:
        found.add(forecaster(rule).replay(x, y).forecasts.tobytes())
    assert len(found) == len(RULES + others)


@pytest.mark.parametrize(
    "loss, formula",
    [
        ("square", lambda x, y: (x - y) ** 2),
        ("absolute", lambda x, y: abs(x - y)),
        ("percentage", lambda x, y: abs(x - y) / abs(y)),
        ("pinball:0.9", lambda x, y: ((y < x) - 0.9) * (x - y)),
        ("hinge", lambda x, y: np.maximum(1 - x * y, 0)),
        ("logistic", lambda x, y: np.log1p(np.exp(-x * y))),
        ("log", lambda x, y: -np.log(x)),
        ("log-wealth", lambda x, y: -np.log(x)),
    ],
)
def test_losses(loss, formula):
    x = np.random.default_rng(2).uniform(0.1, 0.9, (10, 3))
    mix = bregot.Aggregator(3, loss=loss)
    trace = mix.replay(x, None if loss == "log-wealth" else np.ones(10))
    assert_allclose(mix.learner_losses(), formula(x, 1).sum(0))
    assert mix.account().forecast_loss == pytest.approx(formula(trace.forecasts, 1).sum())


def test_nan_is_a_sleeper_unless_that_is_off():
    x, y = forecasts()
    awake = np.random.default_rng(3).choice([0, 0.5, 1], x.shape)
    holed = np.where(awake == 0, np.nan, x)
    expected = bregot.Aggregator(4, loss="square").replay(x, y, awake=awake, weights=True)
    found = bregot.Aggregator(4, loss="square").replay(
        holed, y, awake=np.maximum(awake, 0.5), weights=True
    )
    assert_array_equal(found.weights, expected.weights)
    with pytest.raises(bregot.DataError, match="the value nan of an awake learner"):
        bregot.Aggregator(4, loss="square", allow_missing=False).replay(holed, y)

    mix = bregot.Aggregator(2, loss="square")
    assert np.isnan(mix.forecast([np.nan, None]))
    assert mix.draw([0, 0]) == -1
    mix.update(np.full(2, np.nan), 1.0)
    assert mix.account().idle_rounds == 1


def test_nan_beside_the_wakefulness_of_a_batch():
    shared, each = np.array([[np.nan, 1, 2]] * 2), np.array([[[1, 1, 0], [1, 0, 1]]] * 2)
    trace = bregot.Aggregator(3, batch=2).replay(shared, awake=each)
    assert trace.mixture_loss.tolist() == [[1, 2]] * 2
    assert bregot.Aggregator(3, batch=2).forecast(shared[0], awake=each[0]).tolist() == [1, 2]


def test_settings_may_be_numpy_scalars():
    rule = bregot.Leader(rate="auto")
    mix = bregot.Aggregator(np.int8(3), rule, batch=np.int32(2), average=np.True_, bandit=np.False_)
    mix.update(np.arange(3.0))
    assert_allclose(mix.averaged_weights(), np.full((2, 3), 1 / 3))


def test_predict_keeps_the_weights():
    x, y = forecasts()
    mix = bregot.Aggregator(4, "leader", loss="square")
    mix.replay(x, y)
    assert_allclose(mix.predict(x), x @ mix.weights())
    assert mix.predict([[np.nan, 2, np.nan, np.nan]]) == pytest.approx([2])
    assert mix.predict(np.empty((0, 4))).shape == (0,)
    assert mix.account().rounds == len(y)


def test_a_batch_is_its_problems():
    x = np.random.default_rng(4).random((12, 3, 4))
    rates, lengths = [0.1, 1.0, 3.0], [12, 5, 0]
    batch = bregot.Aggregator(4, bregot.Leader(rate=rates), seed=7)
    trace = batch.replay(x, lengths=lengths, weights=True, draws=True)
    assert batch.batch == 3 and [account.rounds for account in batch.accounts()] == lengths
    for b, (rate, length) in enumerate(zip(rates, lengths, strict=True)):
        one = bregot.Aggregator(4, bregot.Leader(rate=rate), seed=7, first_id=b)
        assert_array_equal(trace.draws[:length, b], one.replay(x[:length, b], draws=True).draws)
        assert_allclose(batch.weights()[b], one.weights())
        assert np.isnan(trace.mixture_loss[length:, b]).all()
        assert (trace.draws[length:, b] == -1).all() and not trace.weights[length:, b].any()
    assert bregot.Aggregator(4, batch=1).weights().shape == (1, 4)
    assert bregot.Aggregator(2, prior=[[1, 3], [1, 1]]).weights().tolist() == [
        [0.25, 0.75],
        [0.5] * 2,
    ]


def test_levels_delay_and_block():
    x, y = forecasts()
    mix = bregot.Aggregator(4, "boa", levels=[0.1, 0.5, 0.9])
    assert (np.diff(mix.replay(x, y).forecasts) >= 0).all()
    assert mix.account(1).crps > 0

    def played(**options):
        mix = bregot.Aggregator(4, bregot.Leader(rate=1), **options)
        return mix.replay(x, weights=True).weights

    assert_allclose(played(delay=2)[2:], played()[:-2])
    assert_allclose(played(block=5), played()[::5].repeat(5, 0))


def test_a_bandit_keeps_to_its_budget():
    losses = np.tile([0.9, 0.6, 0.3, 0.1], (200, 1))
    live, replayed = (bregot.Aggregator(4, criteria=CRITERIA, budget=3, bandit=True) for _ in "ab")
    draws = []
    for row in losses:
        draws.append(live.draw())
        live.update(drawn=row[draws[-1]])
    assert replayed.replay(losses, draws=True).draws.tolist() == draws
    account = live.account()
    assert 2.5 < account.spending.mean <= account.spending.most <= 3 + 1e-9
    assert account.spending.drawn_mean == pytest.approx(np.take(CRITERIA, draws).mean())
    assert account.drawn_loss == pytest.approx(losses[0, draws].sum())


def test_nan_never_puts_a_bandits_learner_to_sleep():
    mix = bregot.Aggregator(3, bandit=True)
    row = np.where(np.arange(3) == mix.draw(), 1.0, np.nan)
    for act in (lambda: mix.update(row), lambda: mix.replay([row] * 2)):
        with pytest.raises(ValueError, match="drawn="):
            act()
    assert mix.account().rounds == 0
    twin, awake = copy.copy(mix), [0, 1, 1]
    mix.update([np.nan, 0.5, 0.5], awake=awake)
    twin.update(drawn=0.5, awake=awake)
    assert_array_equal(mix.weights(), twin.weights())


@pytest.mark.parametrize("known", [0, 37])
@pytest.mark.parametrize("options", [{}, {"levels": [0.1, 0.9]}, {"delay": 2}], ids=str)
def test_last_rows_without_a_target_are_only_forecast(options, known):
    x, y = forecasts()
    x[-1, 0], y[known:] = np.nan, np.nan
    options = options if "levels" in options else options | {"loss": "square"}
    mix, twin = (bregot.Aggregator(4, **options) for _ in "ab")
    trace = bregot.Report(mix).replay(x, y, weights=True, draws=True)
    assert_array_equal(trace.forecasts[:known], twin.replay(x[:known], y[:known]).forecasts)
    assert_array_equal(trace.forecasts[known:], twin.predict(x[known:]))
    assert_allclose(trace.weights[-2:], [twin.weights(), twin.weights([0, 1, 1, 1])])
    assert np.isnan(trace.mixture_loss[known:]).all() and (trace.draws[known:] == -1).all()
    assert mix.account().rounds == known
    assert_array_equal(mix.weights(), twin.weights())
    with pytest.raises(bregot.DataError, match="target"):
        bregot.Aggregator(4, allow_missing=False, **options).replay(x[:-1], y[:-1])


def test_models_and_oracles_leave_out_last_rows_without_a_target():
    x, y = forecasts()
    y[-2:] = np.nan
    ensemble, model = bregot.Ensemble(bregot.LearnerSet.draws(9, 4)), bregot.VariationalLinear(4)
    trace, fit = ensemble.replay(x, y, weights=True), model.replay(x, y)
    assert ensemble.aggregator.account().rounds == model.account().rounds == 38
    assert_array_equal(trace.forecasts[-2:], ensemble.predict(x[-2:]))
    assert_array_equal(trace.weights[-1], ensemble.aggregator.weights())
    assert_array_equal(fit.mean[-2:], model.predict(x[-2:]).mean)
    assert np.isnan(fit.loss).tolist() == np.isnan(trace.mixture_loss).tolist() == [0] * 38 + [1, 1]
    best = bregot.oracle(x, y, loss="square")
    assert best.loss == bregot.oracle(x[:-2], y[:-2], loss="square").loss
    assert_array_equal(np.isnan(best.round_losses), np.isnan(y))


@pytest.mark.parametrize(
    "make, field",
    [
        (lambda **given: bregot.Aggregator(4, loss="square", **given), "forecasts"),
        (lambda **given: bregot.Ensemble(bregot.LearnerSet.draws(9, 4), **given), "forecasts"),
        (lambda **given: bregot.VariationalLinear(4, **given), "mean"),
    ],
)
def test_the_error_of_a_replay_has_its_trace(make, field):
    x, y = forecasts()
    y[[5, -1]] = np.inf, np.nan
    with pytest.raises(bregot.DataError, match="round 5") as caught:
        make().replay(x, y)
    found = getattr(pickle.loads(pickle.dumps(caught.value)).trace, field)
    assert_array_equal(found, getattr(make(on_bad_data="record").replay(x, y), field))
    assert np.isfinite(found[6:]).all()


def test_results_never_change_or_dangle():
    mix = bregot.Aggregator(3)
    before = mix.weights()
    mix.update([0, 1, 2])
    mix.weights()[:] = 7
    after = mix.weights()
    del mix
    assert_allclose(before, [1 / 3] * 3)
    assert after.sum() == pytest.approx(1)


def test_bad_data_skips_its_round():
    mix = bregot.Aggregator(3)
    with pytest.raises(bregot.DataError) as caught:
        mix.update(np.array([0, 1, np.inf]))
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, ValueError)
    assert str(error) == (
        "round 0, problem 0, learner 2 (counting from 0): "
        "the value inf of an awake learner is not finite"
    )
    assert [(status.cause, status.learner) for status in error.statuses] == [("value", 2)]
    assert mix.account().skipped_rounds == 1

    quiet = bregot.Aggregator(2, loss="square", on_bad_data="record")
    assert np.isnan(quiet.replay([[1, 2], [1, 2]], [np.inf, 1]).forecasts).tolist() == [1, 0]
    assert [(status.cause, status.round) for status in quiet.statuses()] == [("target", 0)]
    quiet.clear_statuses()
    assert quiet.statuses() == []


@pytest.mark.parametrize(
    "act, kind, words",
    [
        (lambda: bregot.Aggregator(3, "best"), ValueError, "unknown rule 'best'; choose from auto"),
        (lambda: bregot.Aggregator(3, bregot.Leader), TypeError, "rule must be a name or a rule"),
        (lambda: bregot.Aggregator(3, loss="l2"), ValueError, "unknown loss 'l2'"),
        (lambda: bregot.Aggregator(3, bregot.Leader("k")), ValueError, "unknown divergence 'k'"),
        (lambda: bregot.Aggregator(3, delay=0.5), TypeError, "delay must be an integer, not 0.5"),
        (lambda: bregot.Aggregator(3, seed=-1), TypeError, "seed must be an integer that is not"),
        (lambda: bregot.Aggregator(3, on_bad_data="no"), ValueError, "one of raise, record, not"),
        (lambda: bregot.Aggregator(3, dtype=int), ValueError, "float32 or float64, not int64"),
        (lambda: bregot.Aggregator(3, device="tpu"), ValueError, "device must be 'cpu'"),
        (lambda: bregot.Aggregator(3, "transport"), ValueError, "needs the option criteria"),
        (lambda: bregot.Aggregator(3, prior=[]), ValueError, "prior: there are no values"),
        (lambda: bregot.Aggregator(3, prior=np.ones((3, 2)), batch=2), ValueError, "a row needs 3"),
        (lambda: bregot.Aggregator(3, bandit="no"), TypeError, "bandit must be True or False"),
        (lambda: bregot.Aggregator(2).replay([[1, None]], awake=[1, 1]), ValueError, "awake: the"),
        (lambda: bregot.Aggregator(2).update([1, None], awake=[1]), ValueError, "awake: the shape"),
        (lambda: bregot.Aggregator("abc"), TypeError, "a number or a list of names"),
        (lambda: bregot.Aggregator({"a", "b"}), TypeError, "names, not a set"),
        (lambda: bregot.Aggregator(np.eye(2)), TypeError, "names, not a table"),
        (lambda: bregot.Aggregator([[1], [2]]), TypeError, "names, not a table"),
        (lambda: bregot.Aggregator(10**20), ValueError, "learners: 10+ is out of range"),
        (lambda: bregot.Aggregator(2).account("a"), TypeError, "problem must be an integer"),
        (lambda: bregot.Aggregator(1).replay([[1]], lengths=[-1]), ValueError, "not be negative"),
        (lambda: bregot.Cost("absolute", [1, 2])("a", 0), TypeError, "target must be an integer"),
        (lambda: bregot.LossSample([1], 2).occam_bound("a"), TypeError, "learner must be an int"),
        (lambda: bregot.budget_prior([1], [1], "a"), TypeError, "budget must be a number"),
        (lambda: bregot.Context(threads=2**40), ValueError, "threads: .* is out of range"),
        (lambda: bregot.Aggregator(["a", "a"]), ValueError, "these repeat: 'a'"),
        (lambda: bregot.Aggregator(3).update(np.ones(2)), ValueError, r"the shape is \[2\]"),
        (lambda: bregot.Aggregator(3).update(), ValueError, "the losses or forecasts are missing"),
        (lambda: bregot.Aggregator(1).update([1j]), TypeError, "values: they must be real"),
        (lambda: bregot.Aggregator(1).update(["a"]), TypeError, "values: they must be real"),
        (lambda: bregot.Aggregator(3).replay(np.ones(3)), ValueError, "for one round, call update"),
        (lambda: bregot.Aggregator(1).replay([[1]], lengths=[0.5]), ValueError, "be integers"),
        (lambda: bregot.Aggregator(3).account(1), ValueError, "no problem 1 in a batch of 1"),
        (lambda: bregot.Aggregator(3, device="cuda:999"), (RuntimeError, ValueError), "CUDA"),
    ],
)
def test_errors_name_their_cause(act, kind, words):
    with pytest.raises(kind, match=words):
        act()


def test_checkpoints(tmp_path):
    x, y = forecasts()
    options = {"loss": "absolute", "dtype": "float32", "batch": 1}
    mix = bregot.Aggregator(list("abcd"), "boa", **options)
    mix.replay(x, y)
    mix.save(tmp_path / "state")
    restored = bregot.Aggregator(4, "boa", **options)
    restored.restore(tmp_path / "state")
    others = [bregot.Aggregator.load(tmp_path / "state"), restored, copy.deepcopy(mix)]
    expected = mix.replay(x, y).forecasts
    for other in others:
        assert other.names == tuple("abcd")
        assert_array_equal(other.replay(x, y).forecasts, expected, strict=True)

    with pytest.raises(ValueError, match="rule"):
        bregot.Aggregator(4, "ogd", **options).restore(tmp_path / "state")
    with pytest.raises(ValueError, match="another order"):
        bregot.Aggregator(list("dcba"), "boa", **options).restore(tmp_path / "state")
    with pytest.raises(FileNotFoundError):
        bregot.Aggregator.load(tmp_path / "absent")
    (tmp_path / "cut").write_bytes((tmp_path / "state").read_bytes()[:-1])
    with pytest.raises(bregot.CheckpointError, match="cut"):
        bregot.Aggregator.load(tmp_path / "cut")


def test_reprs():
    mix = bregot.Aggregator(3, bregot.Leader("chi2", rate=[1, 2]), loss="square", dtype="float32")
    assert repr(mix) == (
        "Aggregator(3, Leader(divergence='chi2', rate=[1, 2]), loss='square', batch=2, "
        "dtype='float32')"
    )
    assert repr(bregot.Context(threads=2)) == "Context('cpu', threads=2)"
    assert "None" not in repr(mix.account())
