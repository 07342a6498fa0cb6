"""The normaliser and its losses, in PyTorch and in JAX."""

import bregot
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

WEIGHTED = ["kl", "chi2", "reverse-kl", "hellinger", "power:0.7", "power:1.5", "power:3"]
UNWEIGHTED = ["euclidean", "itakura-saito", *(f"tsallis:{q}" for q in (0.5, 1.25, 1.5, 2.5))]
WITHOUT_LOSS = ["reverse-kl", "itakura-saito"]
TARGET = [0, 5, -100]


@pytest.fixture
def scores(random):
    """The first row has a tie at the top and a mask, and the last is all ties."""
    rows = random.normal(size=(3, 6))
    rows[0, :3] = 2, 2, -np.inf
    rows[2] = 0.25
    return rows


@pytest.mark.parametrize("divergence", WEIGHTED + UNWEIGHTED)
def test_weights_and_gradients_in_the_scores(library, scores, divergence):
    layers, target = library.layers, library.array(TARGET)
    weights = layers.normalise(library.array(scores), divergence)
    assert_allclose(library.host(weights), bregot.normalise(scores, divergence), atol=1e-14)
    library.check(lambda y: layers.normalise(y, divergence), scores)
    if divergence not in WITHOUT_LOSS:
        library.check(lambda y: layers.normalise_loss(y, target, divergence), scores)


@pytest.mark.parametrize("shape", [(6,), (3, 6), (3, 1)], ids=str)
@pytest.mark.parametrize("divergence", WEIGHTED)
def test_gradients_in_the_reference(library, scores, random, divergence, shape):
    layers, target = library.layers, library.array(TARGET)
    given = scores, random.uniform(0.2, 2, shape)
    library.check(lambda y, w: layers.normalise(y, divergence, reference=w), *given)
    if divergence not in WITHOUT_LOSS:
        library.check(
            lambda y, w: layers.normalise_loss(y, target, divergence, reference=w), *given
        )


@pytest.mark.parametrize("q", [[[0.4], [1.0], [1.0001]], [[1.5], [2.0], [2.7]], 1.3], ids=str)
def test_gradients_in_the_exponent(library, scores, random, q):
    layers, target = library.layers, library.array(TARGET)
    library.check(layers.entmax, scores, q)
    library.check(lambda y, q: layers.entmax_loss(y, target, q), scores, q)
    library.check(lambda y, q: layers.normalise(y, "tsallis", exponent=q), scores, q)
    given = scores, q, random.uniform(0.2, 2, 6)
    library.check(lambda y, q, w: layers.normalise(y, "power", exponent=q, reference=w), *given)
    library.check(
        lambda y, q, w: layers.normalise_loss(y, target, "power", exponent=q, reference=w), *given
    )


def on_the_edge(divergence, offset):
    """The last score is so far above the highest at which it has no weight."""
    low, high = -50.0, 0.3
    for _ in range(60):
        middle = (low + high) / 2
        inside = bregot.normalise([0.3, 0.3, 0.1, middle], divergence)[-1] > 0
        low, high = (low, middle) if inside else (middle, high)
    return np.array([0.3, 0.3, 0.1, low + offset])


# Beyond q = 1.5 a difference across the edge converges slowly, and from q = 2 on there is a kink.
@pytest.mark.parametrize(
    ("family", "q", "offset"),
    [
        (family, q, offset)
        for family in ("tsallis", "power")
        for q in (1.25, 1.5, 1.75, 2, 3)
        for offset in (-1e-3, 1e-3, *[0] * (q <= 1.5))
    ],
)
def test_gradients_at_the_edge_of_the_support(library, family, q, offset):
    layers, scores = library.layers, on_the_edge(f"{family}:{q}", offset)
    library.check(lambda y: layers.normalise(y, f"{family}:{q}"), scores)
    library.check(lambda y, q: layers.normalise(y, family, exponent=q), scores, float(q))
    library.check(lambda y: layers.normalise_loss(y, library.array(3), f"{family}:{q}"), scores)


def test_at_a_kink_the_gradient_is_that_from_outside_the_support(library):
    cotangent = library.array([1.0, 4.0, 9.0])
    (gradient,) = library.gradients(
        lambda y: (library.layers.sparsemax(y) * cotangent).sum(), library.array([0.5, 0.5, 0.0])
    )
    assert_allclose(library.host(gradient), [-1.5, 1.5, 0], atol=1e-15)


def test_cases_done_by_hand(library):
    layers, scores, target = library.layers, library.array([1.0, 0.5, -3.0]), library.array(1)
    exponentials = np.exp(library.host(scores))
    softmax = exponentials / exponentials.sum()
    root = (np.sqrt(31) + 1) / 8  # root² + (root − ¼)² = 1
    for found, expected in (
        (layers.sparsemax(scores), [0.75, 0.25, 0]),
        (layers.entmax15(scores), [root**2, (root - 0.25) ** 2, 0]),
        (layers.entmax(scores, 1), softmax),
        (layers.entmax(scores, library.array(1.0)), softmax),
        (layers.normalise_loss(scores, target), -np.log(softmax[1])),
        (layers.sparsemax_loss(scores, target), 0.75 * 0.5 + (1 - 0.75**2 - 0.25**2) / 2),
    ):
        assert_allclose(library.host(found), expected, atol=1e-14)


@pytest.mark.parametrize("axis", [0, 1, 2, 3, -3])
def test_any_axis(library, random, axis):
    layers, along = library.layers, {library.axis: axis}
    scores = random.normal(size=(2, 3, 4, 2))
    reference = random.uniform(0.5, 1, scores.shape[axis])
    found = layers.normalise(
        library.array(scores), "chi2", reference=library.array(reference), **along
    )
    expected = bregot.normalise(np.moveaxis(scores, axis, -1), "chi2", reference=reference)
    assert_allclose(library.host(found), np.moveaxis(expected, -1, axis), atol=1e-14)
    alpha = 1.2 + 0.5 * random.random(scores.sum(axis, keepdims=True).shape)
    target = library.array(scores.argmin(axis))
    library.check(lambda y, q: layers.entmax(y, q, **along), scores, alpha)
    library.check(lambda y, q: layers.entmax_loss(y, target, q, **along), scores, alpha)


def test_each_head_has_its_own_alpha(library, random):
    scores, alphas = library.array(random.normal(size=(2, 3, 4, 5))), [1.0, 1.5, 2.0]
    found = library.layers.entmax(scores, library.array(alphas).reshape(3, 1, 1))
    for head, alpha in enumerate(alphas):
        expected = library.layers.entmax(scores[:, head], alpha)
        assert_allclose(library.host(found[:, head]), library.host(expected), atol=1e-14)


@pytest.mark.parametrize(
    ("dtype", "rounding"), [("float16", 2**-10), ("bfloat16", 2**-7), ("float32", 2e-6)]
)
def test_narrow_types_come_back(library, scores, dtype, rounding):
    layers, target = library.layers, library.array(TARGET)
    narrow = library.array(scores, dtype), library.array([[1.25]], "float32")
    wide = [library.array(library.host(array)) for array in narrow]
    for layer in (layers.entmax, lambda y, q: layers.entmax_loss(y, target, q)):

        def results(y, q, layer=layer):
            return layer(y, q), *library.gradients(lambda y, q: layer(y, q)[..., 0].sum(), y, q)

        found = results(*narrow)
        assert [one.dtype for one in found] == [narrow[0].dtype, narrow[0].dtype, narrow[1].dtype]
        for one, exact in zip(found, results(*wide), strict=True):
            assert_allclose(library.host(one), library.host(exact), rounding, rounding)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("alpha", [1, 1.5, 2, 1.3, [1.3]], ids=str)
def test_masks(library, dtype, alpha):
    inf = np.inf
    scores = library.array([[0.5, -inf, 0.25], [-inf, -inf, -inf], [-inf, 7, -inf]], dtype)
    alphas = [library.array(alpha)] if isinstance(alpha, list) else []

    def weights(y, q=alpha):
        return library.layers.entmax(y, q)

    found = library.host(weights(scores, *alphas))
    assert_array_equal(found[1:], [[0, 0, 0], [0, 1, 0]])
    assert found[0, 1] == 0 and found[0].sum() == pytest.approx(1, abs=1e-3)
    gradients = library.gradients(lambda *given: weights(*given)[:, 0].sum(), scores, *alphas)
    assert_array_equal(np.sign(library.host(gradients[0])), [[1, 0, -1], [0, 0, 0], [0, 0, 0]])
    assert all(np.isfinite(library.host(gradient)).all() for gradient in gradients)


@pytest.mark.parametrize("alpha", [0.5, 1, 1.25, 1.5, 2, 2.25])
def test_masks_that_pad_a_short_row_change_no_bit(library, random, alpha):
    scores = library.array(np.c_[random.normal(size=(20, 3)), np.full((20, 3), -np.inf)], "float32")
    padded, bare = (library.layers.entmax(rows, alpha) for rows in (scores, scores[:, :3]))
    assert_array_equal(library.host(padded[:, :3]), library.host(bare))


def test_a_bad_row_is_nan_and_spoils_no_other(library):
    found = library.layers.sparsemax(library.array([[0, np.nan], [np.inf, 0], [0, 0]]))
    assert_array_equal(library.host(found), [[np.nan] * 2, [np.nan] * 2, [0.5] * 2])


@pytest.mark.parametrize("shape", [(0, 4), (3, 0), (2, 1)], ids=str)
def test_empty_and_single_rows(library, shape):
    given = library.array(np.zeros(shape)), library.array(1.3)
    assert_array_equal(library.host(library.layers.entmax(*given)), np.ones(shape))
    in_scores, _ = library.gradients(lambda y, q: (q * library.layers.entmax(y, q)).sum(), *given)
    assert_array_equal(library.host(in_scores), np.zeros(shape))


def test_reductions_leave_out_ignored_rows(library, scores):
    def loss(target, **options):
        given = library.array(scores), library.array(target)
        return library.host(library.layers.entmax15_loss(*given, **options))

    each = loss(TARGET)
    assert (each[:2] > 0).all() and each[2] == 0
    assert loss(TARGET, reduction="sum") == pytest.approx(each.sum())
    assert loss([0, 5, 1], ignore_index=library.array(1), reduction="mean") == pytest.approx(
        each.sum() / 2
    )
    assert loss([-100] * 3, reduction="mean") == 0


def test_vmap_of_gradients(library, random):
    layers, target = library.layers, library.array([1, 3])
    scores, alphas = library.array(random.normal(size=(2, 3, 5))), library.array([1.1, 1.5, 2.2])

    def objective(y, q):
        return (layers.entmax(y, q) ** 2).sum() + layers.entmax_loss(y, target, q).sum()

    gradient = library.grad(objective, (0, 1))
    mapped = library.vmap(gradient, (1, 0))(scores, alphas)
    shared = library.vmap(gradient, (None, 0))(scores[:, 0], alphas)
    for k in range(3):
        for found, column in ((mapped, k), (shared, 0)):
            expected = library.gradients(objective, scores[:, column], alphas[k])
            for one, exact in zip(found, expected, strict=True):
                assert_allclose(library.host(one[k]), library.host(exact), atol=1e-14)
    library.check(library.vmap(objective, (1, 0)), library.host(scores), library.host(alphas))


def test_wrong_shapes_types_and_settings(library):
    layers, array = library.layers, library.array
    y, k, w = array(np.zeros((2, 3))), array([0, 1]), array(np.ones(3))
    for error, words, call in (
        (TypeError, "scores must be an? (tensor|array)", lambda: layers.sparsemax([1.0, 2.0])),
        (TypeError, "scores must be one of float16", lambda: layers.sparsemax(k)),
        (ValueError, "no axis 2", lambda: layers.sparsemax(y, 2)),
        (ValueError, "no axis -1", lambda: layers.sparsemax(array(1.0))),
        (ValueError, "alpha must be positive", lambda: layers.entmax(y, 0)),
        (ValueError, r"alpha: the shape is \[3\].*\[2, 1\]", lambda: layers.entmax(y, w)),
        (ValueError, "softmin", lambda: layers.normalise(y, "softmin")),
        (ValueError, "an exponent goes with", lambda: layers.normalise(y, "kl", exponent=2)),
        (ValueError, r"reference: the shape is \[2\]", lambda: layers.normalise(y, reference=k)),
        (ValueError, "ignore the reference", lambda: layers.normalise(y, "euclidean", reference=w)),
        (TypeError, "target must hold", lambda: layers.sparsemax_loss(y, y[:, 0])),
        (ValueError, r"target: the shape is \[1\]", lambda: layers.sparsemax_loss(y, k[:1])),
        (ValueError, "reduction", lambda: layers.sparsemax_loss(y, k, reduction="max")),
        (ValueError, "no Fenchel–Young", lambda: layers.normalise_loss(y, k, "reverse-kl")),
    ):
        with pytest.raises(error, match=words):
            call()


def test_bad_values(library):
    layers, array = library.layers, library.array
    y = array(np.zeros((2, 3)))
    for words, call in (
        ("a class from 0 to 2", lambda: layers.sparsemax_loss(y, array([0, 3]))),
        ("exponent of row 1", lambda: layers.entmax(y, array([[1.5], [-1]]))),
        ("not negative", lambda: layers.normalise(y, reference=array([1, -1, 1]))),
    ):
        with pytest.raises(library.data_errors, match=words):
            library.host(call())


def test_vmap_along_another_axis(library, random):
    scores = library.array(random.normal(size=(2, 3, 4)))
    mapped = library.vmap(lambda x: library.layers.entmax15(x, 0))(scores)
    np.testing.assert_allclose(
        library.host(mapped), library.host(library.layers.entmax15(scores, 1))
    )


def test_a_tiny_reference_counts_in_float32(library):
    scores, reference = library.array([0, 50], "float32"), library.array([1, 1e-25], "float32")
    odds = 1e-25 * np.exp(50)
    weights = library.layers.normalise(scores, reference=reference)
    np.testing.assert_allclose(library.host(weights), np.array([1, odds]) / (1 + odds), rtol=1e-4)
