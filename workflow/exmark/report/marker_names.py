"""Names for features that are short enough for an axis."""

from collections import Counter
from collections.abc import Sequence

from exmark.tables.features import describe_feature


def _gene_and_span(feature: str) -> tuple[str, str]:
    known = describe_feature(feature, {})
    if known["record"]:
        placed = known["kind"] == "peak" and known["start"] not in known["gene"]
        return known["gene"], f"{known['start']}-{known['end']}" if placed else ""
    if feature.count("|") == 2:  # Our own `gene|class|record:start-end`.
        gene, _, record = feature.split("|")
        return gene, record.rpartition(":")[2] if ":" in record else ""
    return feature, ""


def short_names(features: Sequence[str]) -> list[str]:
    """The gene and the peak's place in it; the whole name where that would not tell two features apart."""
    names = [" ".join(filter(None, _gene_and_span(feature))) for feature in features]
    uses = Counter(names)
    return [name if name and uses[name] == 1 else feature for name, feature in zip(names, features, strict=True)]
