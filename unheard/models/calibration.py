"""From logits to a probability. Apart from its fitting, so that scoring needs no scikit-learn."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from unheard.models.base import Floats


@dataclass(frozen=True)
class Calibration:
    """Turns one or more models' logits into a probability at the natural prevalence."""

    slopes: tuple[float, ...]
    intercept: float

    def __call__(self, *logits: Floats) -> Floats:
        total = sum(slope * z for slope, z in zip(self.slopes, logits, strict=True))
        return np.asarray(expit(total + self.intercept))
