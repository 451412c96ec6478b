"""The names of other small RNAs that a feature's reads fit as well, such as miR-1246 for a piece of U2."""

from collections import Counter, defaultdict

import numpy as np

from exmark.assays.small_rna.counting.definition import MOST_MEMBERS_NAMED
from exmark.assays.small_rna.counting.labels import gene_of
from exmark.assays.small_rna.mapping.placed import Sequences
from exmark.assays.small_rna.mapping.runs import totals
from exmark.assays.small_rna.reference.index import Array, Catalogue

FEWEST_READS = 3
LEAST_SHARE = 0.1


def aliases_of(catalogue: Catalogue, sequences: Sequences, owner: Array, feature: Array) -> dict[int, str]:
    """Sequence `owner[i]` is of `feature[i]`. The shared reads must be a fair part of the feature's or the alias's."""
    of_feature = totals(feature, sequences.counts[owner], 0)
    with_rival = np.flatnonzero(sequences.rival[owner] >= 0)
    owner, feature = owner[with_rival], feature[with_rival]
    of_rival = totals(sequences.rival[owner], sequences.counts[owner], 0)
    pairs, pair = np.unique(feature << 32 | sequences.rival[owner], return_inverse=True)
    feature, rival, reads = pairs >> 32, pairs & 0xFFFFFFFF, totals(pair, sequences.counts[owner], 0)
    kept = reads >= np.maximum(FEWEST_READS, LEAST_SHARE * np.minimum(of_feature[feature], of_rival[rival]))
    names = defaultdict[int, Counter[str]](Counter)
    for number, record, count in np.column_stack([feature, rival, reads])[kept].tolist():
        names[number][gene_of(catalogue, record).replace(";", "_")] += count
    return {
        number: ";".join(name for name, _ in counted.most_common(MOST_MEMBERS_NAMED))
        for number, counted in names.items()
    }
