"""Routes handwritten digits between scikit-learn models, under a budget on the mean latency.

Only the model that is drawn runs. The router learns from whether its answer was right.
"""

import timeit

import bregot
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.datasets import load_digits
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier


def microseconds(model: BaseEstimator, image: NDArray[np.float64]) -> float:
    """For one request, as a server would meet it."""
    return 1e6 * min(timeit.repeat(lambda: model.predict([image]), number=1, repeat=20))


images, digits = load_digits(return_X_y=True)
known, requests, labels, truths = train_test_split(images, digits, train_size=300, random_state=0)
models = {
    "shallow tree": DecisionTreeClassifier(max_depth=3, random_state=0),
    "deep tree": DecisionTreeClassifier(random_state=0),
    "10 trees": ExtraTreesClassifier(10, random_state=0),
    "60 trees": ExtraTreesClassifier(60, random_state=0),
}
latency = {name: microseconds(model.fit(known, labels), known[0]) for name, model in models.items()}

print(f"{'':16}{'µs':>8}{'wrong':>8}{'budget':>8}")
for name, model in models.items():
    print(f"{name:16}{latency[name]:8.0f}{1 - model.score(requests, truths):8.1%}")

names = list(models)
for name, budget in {
    "tight budget": (latency["deep tree"] + latency["10 trees"]) / 2,
    "loose budget": (latency["10 trees"] + latency["60 trees"]) / 2,
}.items():
    router = bregot.Aggregator(names, criteria=latency, budget=budget, bandit=True)
    for image, truth in zip(requests, truths, strict=True):
        model = models[names[router.draw()]]
        router.update(drawn=model.predict([image])[0] != truth)

    account = router.account()
    assert account.spending is not None and account.drawn_loss is not None
    wrong = account.drawn_loss / account.rounds
    print(f"{name:16}{account.spending.mean:8.0f}{wrong:8.1%}{budget:8.0f}")
