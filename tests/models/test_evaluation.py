import numpy as np
import pytest
from scipy.special import expit

from unheard.models.evaluation import advantage, calibrate, metrics

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(-1, 2, 20_000)
TRUTH = RNG.random(20_000) < expit(LOGITS)


def test_calibration_undoes_a_stretch_and_a_shift():
    distorted = 3 * LOGITS + 2
    assert calibrate(TRUTH, distorted)(distorted) == pytest.approx(expit(LOGITS), abs=0.02)


def test_a_backwards_model_is_flattened_not_turned_round():
    p = calibrate(TRUTH, -LOGITS)(-LOGITS)
    assert metrics(TRUTH, p)["auc"] < 0.5
    assert p.mean() == pytest.approx(TRUTH.mean(), abs=0.01)


def test_advantage_is_in_standard_errors():
    assert advantage(TRUTH, expit(LOGITS), expit(LOGITS / 3)) > 10
    assert advantage(TRUTH, expit(LOGITS), expit(LOGITS)) == 0


def test_balanced_figures_are_those_of_an_oversampled_test_set():
    truth = np.array([True, True, False, False, False, False])
    predicted = np.array([True, False, True, False, False, False])
    result = metrics(truth, predicted * 0.8 + 0.1, predicted)
    assert (result["precision"], result["recall"]) == (0.5, 0.5)
    assert result["balanced_precision"] == pytest.approx(2 / 3)
    assert result["balanced_accuracy"] == pytest.approx(5 / 8)
