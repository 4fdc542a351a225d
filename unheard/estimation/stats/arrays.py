"""The kinds of array that the estimate works with."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Codes = NDArray[np.int64]
Terms = NDArray[np.float32]  # a transposed design matrix, shape (terms, sessions)


def ratio(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, and 0 where there is nothing to divide by."""
    over, under = np.broadcast_arrays(np.asarray(top, np.float64), np.asarray(bottom, np.float64))
    result = np.zeros(over.shape)
    np.divide(over, under, out=result, where=under != 0)
    return result
