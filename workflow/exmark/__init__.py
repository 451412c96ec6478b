"""From extracellular RNA libraries, or a count matrix, to a short list of biomarkers."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from exmark.selection.robust import RobustSelector

__version__ = "0.1.0"
__all__ = ["RobustSelector", "__version__"]


def __getattr__(name: str) -> Any:
    # Every job imports this package, and most never need scikit-learn.
    if name == "RobustSelector":
        from exmark.selection.robust import RobustSelector

        return RobustSelector
    raise AttributeError(f"module 'exmark' has no attribute {name!r}")
