"""Checking an estimator's input as scikit-learn does, without its look at every column and every name.

On thousands of features, that look took longer than the fits did.
"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data


def checked_values(
    estimator: Any, X: Any, *, reset: bool, gaps: bool = False, least_features: int = 1
) -> NDArray[np.float64]:
    """`X` as an array. With `reset` its features are noted on the estimator, and otherwise compared with those."""
    is_frame = isinstance(X, pd.DataFrame)
    values = X.to_numpy() if is_frame else X
    if is_frame and values.dtype == np.float64 and values.size and np.isfinite(values.sum()):
        values = np.ascontiguousarray(values)
    else:
        finite = "allow-nan" if gaps else True
        values = check_array(
            values, dtype=np.float64, order="C", ensure_all_finite=finite, ensure_min_features=least_features
        )
    names = np.asarray(X.columns, dtype=object) if is_frame and X.columns.dtype == "str" else None
    if names is not None and reset:
        estimator.feature_names_in_ = names
    elif names is None or not np.array_equal(names, getattr(estimator, "feature_names_in_", ())):
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    if reset:
        estimator.n_features_in_ = values.shape[1]
    return values
