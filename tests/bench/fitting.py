"""The two kinds of fit behind the rankers' weights: of an order, and of a chance."""

import json

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression


def fit_order(lists, *, ridge, all_high, lowest=-np.inf):
    """Weights under which each list's right candidates come first, by a softmax loss.

    A list is how much it counts, a row of signals for each candidate, and which of those are right. `all_high` is the
    part of the loss that wants every right candidate high; the rest is content with the best of them. `ridge` holds
    each signal's penalty. scikit-learn has neither this loss nor bounds, so the minimiser that it uses is called.
    """
    shares, signals, right = zip(*lists, strict=True)
    shares = np.array(shares) / sum(shares)
    owner = np.repeat(np.arange(len(lists)), list(map(len, right)))
    scale = np.sqrt(ridge / ridge.mean())  # signals of one size take far fewer steps
    signals = np.concatenate([rows - rows.mean(axis=0) for rows in signals]) / scale
    right = np.concatenate(right)
    evenly = right / np.bincount(owner, right)[owner]

    def loss_and_slope(weights):
        scores = signals @ weights
        odds = np.exp(scores.clip(-300, 300))
        of_all = np.bincount(owner, odds)
        of_right = np.bincount(owner, odds * right)
        wanted = all_high * np.bincount(owner, scores * evenly) + (1 - all_high) * np.log(of_right)
        target = all_high * evenly + (1 - all_high) * odds * right / of_right[owner]
        loss = shares @ (np.log(of_all) - wanted) + ridge.mean() * (weights @ weights) / 2
        return loss, (shares[owner] * (odds / of_all[owner] - target)) @ signals + ridge.mean() * weights

    bounds = [(least, None) for least in lowest * scale]
    return minimize(loss_and_slope, np.zeros(len(scale)), jac=True, bounds=bounds).x / scale


def fit_chance(signals, truth, shares, *, ridge):
    """Weights that give the log-odds of `truth`, which runs from 0 to 1. The first signal must be the constant 1."""
    spread = signals[:, 1:].std(axis=0) + 1e-9
    scaled = signals[:, 1:] / spread
    model = LogisticRegression(C=1 / ridge, solver="newton-cholesky", tol=1e-6)
    # Each example enters as true and as false, in proportion.
    counts = np.concatenate([shares * truth, shares * (1 - truth)]) / shares.sum()
    model.fit(np.concatenate([scaled, scaled]), np.repeat([1, 0], len(scaled)), sample_weight=counts)
    return np.concatenate([model.intercept_, model.coef_[0] / spread])


def by_name(names, weights, digits):
    return {name: round(float(weight), digits) for name, weight in zip(names, weights, strict=True)}


def save_weights(file, weights):
    file.write_text(json.dumps(weights, indent=2) + "\n")
