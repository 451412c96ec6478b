"""Calling R packages through rpy2. Importing this starts R."""

import logging
from typing import Any

import numpy as np
import rpy2.robjects as robjects
from numpy.typing import NDArray
from rpy2 import rinterface
from rpy2.rinterface_lib import callbacks
from rpy2.rinterface_lib.embedded import RRuntimeError

from exmark.errors import ProgramError

logger = logging.getLogger(__name__)


def _to_log(s: str) -> None:
    logger.debug("R: %s", s.rstrip())


callbacks.consolewrite_print = callbacks.consolewrite_warnerror = _to_log


def _to_r(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if value.dtype.kind == "U":
        return robjects.FactorVector(robjects.StrVector(value.tolist()))
    vector = rinterface.FloatSexpVector.from_memoryview(value.astype(np.float64, copy=False).ravel("F").data)
    return robjects.r["matrix"](vector, nrow=len(value)) if value.ndim == 2 else vector


def call(function: str, /, *arguments: Any, **named: Any) -> Any:
    """`function` is `package::name`. Arrays of numbers become vectors or matrices, and arrays of text factors."""
    try:
        return robjects.r(function)(*map(_to_r, arguments), **{key: _to_r(value) for key, value in named.items()})
    except RRuntimeError as error:
        cause = " ".join(str(error).split())
        raise ProgramError(f"R's {function} stopped: {cause} If it does again, take it out of the config.") from None


def numbers(value: Any) -> NDArray[np.float64]:
    """A vector or matrix from R, with NaN for NA."""
    flat = np.array(robjects.r["as.double"](value).memoryview())
    return flat.reshape(tuple(robjects.r["dim"](value) or [-1]), order="F")
