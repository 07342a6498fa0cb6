"""Routes handwritten digits between scikit-learn models under asyncio, within a budget.

Only the chosen model runs. Its cost is known when it returns, and its verdict comes late or never.
Some scans are noisy, and the router learns that those are worth the dear model.
"""

import asyncio
from collections.abc import Iterator

import bregot
import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

Image = NDArray[np.float64]
REQUESTS, CLIENTS, BACKLOG, JUDGED = 3000, 16, 100, 0.7
BUDGET = 8000  # Operations on pixels for each request. A service would count joules or money.

random = np.random.default_rng(0)
known, unseen, labels, truths = train_test_split(
    *load_digits(return_X_y=True), train_size=500, random_state=0
)
models = {
    "tree": DecisionTreeClassifier(random_state=0).fit(known, labels),
    "linear": RidgeClassifier().fit(known, labels),
    "SVM": SVC().fit(known, labels),
}
usual_costs = {
    "tree": 10,
    "linear": models["linear"].coef_.size,
    "SVM": models["SVM"].support_vectors_.size,
}

picks = random.integers(len(unseen), size=REQUESTS)
noisy = random.random(REQUESTS) < 1 / 3
images = np.clip(unseen[picks] + noisy[:, None] * random.normal(0, 5, (REQUESTS, 64)), 0, 16)
digits, judged = truths[picks], random.random(REQUESTS) < JUDGED


def features(image: Image) -> dict[str, float]:
    """A clean scan has hardly any ink in its side margins."""
    return {"ink": image.mean(), "margin": image.reshape(8, 8)[:, [0, 7]].mean()}


def run(name: str, image: Image) -> tuple[int, float]:
    """The digit, and the operations that it took. A tree's depend on the image."""
    model = models[name]
    cost = model.decision_path([image]).nnz - 1 if name == "tree" else usual_costs[name]
    return model.predict([image])[0], cost


class Service:
    def __init__(self) -> None:
        self.router = bregot.Router(usual_costs, BUDGET, features=["ink", "margin"], seed=0)
        self.verdicts: asyncio.Queue[tuple[int, bool]] = asyncio.Queue()
        self.mistakes = 0

    async def client(self, requests: Iterator[int]) -> None:
        for t in requests:
            ticket = self.router.choose(features(images[t]))  # Too short to be worth an await.
            digit, cost = await asyncio.to_thread(run, ticket.model, images[t])
            self.router.feedback(ticket, cost=cost)
            self.mistakes += digit != digits[t]
            if judged[t]:
                self.verdicts.put_nowait((ticket.id, digit != digits[t]))

    async def reviewer(self) -> None:
        """Lags behind the service, and knows a request only by its ticket's id."""
        backlog = []
        while True:
            backlog.append(await self.verdicts.get())
            if len(backlog) > BACKLOG:
                ticket, wrong = backlog.pop(0)
                self.router.feedback(ticket, loss=wrong)
            self.verdicts.task_done()

    async def serve(self) -> None:
        reviewer, requests = asyncio.create_task(self.reviewer()), iter(range(REQUESTS))
        await asyncio.gather(*(self.client(requests) for _ in range(CLIENTS)))
        await self.verdicts.join()
        reviewer.cancel()


service = Service()
asyncio.run(service.serve())
account = service.router.account()

print(f"{'':16}{'cost':>8}{'wrong':>8}{'served':>8}{'judged':>8}")
for name, model in models.items():
    own, wrong = account.models[name], 1 - model.score(images, digits)
    print(f"{name:16}{own.mean_cost:8.0f}{wrong:8.1%}{own.draws:8}{own.losses:8}")
cost, wrong = account.spent / account.requests, service.mistakes / account.requests
print(
    f"{'router':16}{cost:8.0f}{wrong:8.1%}{account.requests:8}{account.requests - account.open:8}"
)
print(f"{'budget':16}{BUDGET:8}")
