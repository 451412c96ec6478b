"""numba kernels for short jobs.

Before loading cached code, numba imports its whole compiler and SciPy's BLAS. That takes as long as decompressing a
library, and only compiling needs it, so this cache leaves it to the compiler.
"""

from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

from exmark.source_hash import code_hash

Function = TypeVar("Function")


class _QuickCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)
        # numba watches the kernel's own file alone, and would run the old code of a helper that was upgraded.
        self._cache_file._source_stamp = code_hash(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """As `njit(cache=True)`, for functions that call no linear algebra."""
    compiled: Any = njit(cast(Any, function))
    compiled._cache = _QuickCache(function)
    return compiled
