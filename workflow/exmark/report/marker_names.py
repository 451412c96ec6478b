"""Names for features that are short enough for an axis."""

import re
from collections import Counter
from collections.abc import Sequence

from exmark.cohort.tables.features import describe_feature

_OWN_NAME = re.compile(r"(?P<gene>[^|]*)\|[^|]*\|[^|]*?(?::(?P<span>\d+-\d+(?::[+-])?))?")
LONG_GENE = 18  # letters, past which the place is left out if it can be


def _gene_and_span(feature: str) -> tuple[str, str]:
    known = describe_feature(feature, {})
    if known["record"]:
        placed = known["kind"] == "peak" and f"{known['start']}_{known['end']}" not in known["gene"]
        gene = f"{known['class']} {known['gene']}" if known["gene"].isdigit() else known["gene"]
        return gene, f"{known['start']}-{known['end']}" if placed else ""
    if own := _OWN_NAME.fullmatch(feature):
        return own["gene"], own["span"] or ""
    return feature, ""


def short_names(features: Sequence[str]) -> list[str]:
    """The gene and the peak's place in it; the whole name where that would not tell two features apart."""
    parts = [_gene_and_span(feature) for feature in features]
    genes = Counter(gene for gene, _ in parts)
    names = [f"{gene} {span}" if span and (len(gene) <= LONG_GENE or genes[gene] > 1) else gene for gene, span in parts]
    uses = Counter(names)
    return [name if name and uses[name] == 1 else feature for name, feature in zip(names, features, strict=True)]
