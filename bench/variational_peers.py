"""The peers of online variational inference, on the data of the `variational` cases."""

import torch
from peers import Job, normal


def table(shape: tuple[int, ...], loss: str, precision: str) -> tuple[torch.Tensor, torch.Tensor]:
    """Features, and targets or labels that do not depend on them."""
    features = normal(shape, precision)
    targets = torch.randn_like(features[..., 0])
    return features, targets if loss == "square" else targets.sign()


def river_rows(shape: tuple[int, int], loss: str, standardize: bool) -> Job:
    """Predicts each row and then learns from it. Its dictionaries are made beforehand."""
    from river import linear_model, optim, preprocessing

    features, targets = table(shape, loss, "f64")
    rows = [dict(enumerate(row)) for row in features.tolist()]
    optimizer = optim.SGD(0.1 / shape[1])
    if loss == "square":
        answers = targets.tolist()
        model = linear_model.LinearRegression(optimizer)
        predict = model.predict_one
    else:
        answers = (targets > 0).tolist()
        kind = optim.losses.Hinge if loss == "hinge" else optim.losses.Log
        model = linear_model.LogisticRegression(optimizer, kind())
        predict = model.predict_proba_one
    scaler = preprocessing.StandardScaler()

    def run() -> None:
        for x, y in zip(rows, answers, strict=True):
            if standardize:  # By hand, since a pipeline would scale each row twice.
                scaler.learn_one(x)
                x = scaler.transform_one(x)
            predict(x)
            model.learn_one(x, y)

    return run


def sgd_pass(shape: tuple[int, int], loss: str, standardize: bool, precision: str) -> Job:
    """One call for all rows, in order, without a penalty. The scaler sees them all at once."""
    from sklearn import config_context, linear_model, preprocessing

    features, targets = (part.numpy() for part in table(shape, loss, precision))
    settings = {"penalty": None, "shuffle": False, "learning_rate": "constant"}
    if loss == "square":
        model = linear_model.SGDRegressor(eta0=0.1 / shape[1], **settings)
        labels = {}
    else:
        name = "log_loss" if loss == "logistic" else loss
        model = linear_model.SGDClassifier(name, eta0=0.1 / shape[1], **settings)
        labels = {"classes": [-1, 1]}

    def run() -> None:
        with config_context(assume_finite=True):  # Spares it a pass over the data.
            x = preprocessing.StandardScaler().fit_transform(features) if standardize else features
            model.partial_fit(x, targets, **labels)

    return run
