"""Feature names as another program, or another person, has respelt them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from exmark.cohort.tables.names import listed, spelling_key

logger = logging.getLogger(__name__)


def _key(name: str) -> str:
    """Without letter case, and as R's make.names or a database would leave the punctuation."""
    return re.sub(r"[\W_]", ".", re.sub(r"^x(?=\d)", "", spelling_key(name)))


def _by_key(names: Iterable[str]) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for name in names:
        grouped[_key(name)].append(name)
    return grouped


def with_model_spelling(counts: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Rename the columns that can only be one of the model's features.

    An exact name always wins. So does a matrix's own use of letter case: where some names are exact as they stand,
    the precursor `hsa-mir-21` is not a slip for the mature `hsa-miR-21`.
    """
    wanted = _by_key(pd.Index(features).difference(counts.columns))
    if not wanted:
        return counts
    found = _by_key(counts.columns.difference(list(features)))
    pairs = {found[key][0]: names[0] for key, names in wanted.items() if len(names) == len(found.get(key, ())) == 1}
    if any("miR" in name for name in counts.columns):
        pairs = {name: own for name, own in pairs.items() if not ("mir" in name and "miR" in own)}
    if pairs:
        logger.info("Read the features %s.", listed(f"{name!r} as {own!r}" for name, own in pairs.items()))
    return counts.rename(columns=pairs)
