"""Whom a measuring draw favours. The planner forecasts by the same mix."""

import numpy as np
from numpy.typing import NDArray

# The mix of a measuring draw. The even share bounds every weight, whatever the model believes.
EVEN_SHARE = 0.3
DISAGREEMENT_SHARE = 0.1


def priorities(p: NDArray[np.float64], information: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much more often than the average each session should be asked."""

    def relative(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values / values.mean() if values.any() else np.ones_like(values)

    doubt = relative(np.sqrt(p * (1 - p)))
    # KL is a squared distance. Its root is on the scale of an error, as `doubt` is.
    disagreement = relative(np.sqrt(information))
    doubt_share = 1 - EVEN_SHARE - DISAGREEMENT_SHARE
    return EVEN_SHARE + doubt_share * doubt + DISAGREEMENT_SHARE * disagreement
