"""The configured steps from scaled values to a score, ready for a scikit-learn Pipeline."""

from typing import Any

from exmark.selection.classifier import PanelClassifier
from exmark.selection.robust import RobustSelector
from exmark.selection.settings import SelectionSettings


def selection_steps(settings: SelectionSettings, seed: int, *, final: bool) -> list[tuple[str, Any]]:
    """Unfitted steps named select and classify. Only the `final` fit does the work that merely annotates the list."""
    selector = RobustSelector(
        selector=[method.model_dump(mode="json") for method in settings.selectors],
        random_state=seed,
        prior=list(settings.prior.markers),
        annotate=final,
        decoys=final and settings.decoys,
        **settings.model_dump(exclude={"preset", "selectors", "classifier", "decoys", "prior"}),
    )
    classifier = PanelClassifier(settings.classifier.method, settings.classifier.options, seed)
    return [("select", selector), ("classify", classifier)]
