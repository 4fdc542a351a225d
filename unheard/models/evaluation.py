"""Calibrating out-of-sample logits, and judging them."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from unheard.models.base import Floats
from unheard.models.calibration import Calibration

Flags = NDArray[np.bool_]

# A model without signal can come out backwards by luck. It is flattened, never turned round.
_LEAST_SLOPE = 0.01


def calibrate(dissatisfied: Flags, *logits: Floats) -> Calibration:
    from sklearn.linear_model import LogisticRegression  # slow, and a night needs none

    columns = np.column_stack(logits)
    fit = LogisticRegression(C=100, solver="newton-cholesky").fit(columns, dissatisfied)
    slopes, intercept = fit.coef_[0], fit.intercept_[0]
    if (slopes < _LEAST_SLOPE).any():
        slopes = np.maximum(slopes, _LEAST_SLOPE)
        intercept = logit(dissatisfied.mean()) - columns.mean(axis=0) @ slopes
    return Calibration(tuple(map(float, slopes)), float(intercept))


def log_losses(dissatisfied: Flags, p: Floats) -> Floats:
    return np.asarray(-np.log(np.where(dissatisfied, p, 1 - p).clip(1e-12)))


def advantage(dissatisfied: Flags, p: Floats, rival: Floats) -> float:
    """How much lower the log loss of `p` is than the rival's, in standard errors."""
    gain = log_losses(dissatisfied, rival) - log_losses(dissatisfied, p)
    return float(gain.mean() / max(gain.std() / np.sqrt(len(gain)), 1e-9))


def metrics(dissatisfied: Flags, p: Floats, predicted: Flags | None = None) -> dict[str, float]:
    """Without `predicted`, a session above the raters' own rate counts as dissatisfied.

    The `balanced_` metrics weigh the classes alike, as the paper's oversampled test set does.
    """
    from sklearn import metrics as scorers

    share = dissatisfied.mean()
    predicted = p > share if predicted is None else predicted
    result = {
        "auc": scorers.roc_auc_score(dissatisfied, p),
        "brier": scorers.brier_score_loss(dissatisfied, p),
        "log_loss": log_losses(dissatisfied, p).mean(),
    }
    for prefix, weights in [("", None), ("balanced_", np.where(dissatisfied, 1 - share, share))]:
        precision, recall, f1, _ = scorers.precision_recall_fscore_support(
            dissatisfied, predicted, average="binary", sample_weight=weights, zero_division=0
        )
        accuracy = scorers.accuracy_score(dissatisfied, predicted, sample_weight=weights)
        scores = {"accuracy": accuracy, "precision": precision, "recall": recall, "f1": f1}
        result |= {prefix + name: value for name, value in scores.items()}
    return {name: float(value) for name, value in result.items()}
