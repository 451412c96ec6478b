"""Small RNAs that lie inside long ones. A read that runs just past such an RNA's end hits only the host."""

import numpy as np

from exmark.assays.small_rna.mapping.hits import Places
from exmark.assays.small_rna.mapping.matcher import match_reads
from exmark.assays.small_rna.reference.folder import MIRNA
from exmark.assays.small_rna.reference.index import BLOCK, Array, Catalogue, SeedTable

OVERHANG = 3
MOST_HOSTS = 200


def find_hosted(catalogue: Catalogue, table: SeedTable) -> Array:
    """Two rows: where in a host a whole small RNA starts, in order, and the small RNA's record."""
    # A miRNA's ragged ends are matched on its precursor.
    is_small = catalogue.is_small & (catalogue.record_class != catalogue.class_number(MIRNA))
    small, class_ends = np.flatnonzero(is_small), catalogue.class_blocks().cumsum() * BLOCK
    most = np.full(len(class_ends), MOST_HOSTS)
    found = match_reads(table, table.text, catalogue.starts[small], catalogue.lengths[small], 0, class_ends, most)
    host, guest = table.record_of_block[found.position // BLOCK], small[found.read]
    kept = catalogue.record_class[host] != catalogue.record_class[guest]
    kept &= ~catalogue.is_small[host]
    return np.unique(np.stack([found.position[kept], guest[kept]]).astype(np.int64), axis=1)


def overhanging_places(catalogue: Catalogue, hosted: Array, places: Places, lengths: Array) -> Places:
    """For the places that cover a hosted RNA's end: the same place, counted from that RNA's start."""
    guest_start, guest = hosted
    guest_end = guest_start + catalogue.lengths[guest]
    is_host = np.zeros(len(catalogue.starts), bool)
    is_host[np.searchsorted(catalogue.starts, guest_start, side="right") - 1] = True
    owner, record, offset = places.where(np.flatnonzero(is_host[places.record]))
    first = catalogue.starts[record]
    start, end = first + offset, first + offset + lengths[owner]
    reach = np.append(-np.inf, np.maximum.accumulate(guest_end)) + OVERHANG
    candidate = np.searchsorted(guest_start, start + OVERHANG, side="right")
    parts, rows = [places.where(np.arange(0))], np.flatnonzero(reach[candidate] >= end)
    while len(rows):
        candidate[rows] -= 1
        before, after = guest_start[candidate[rows]] - start[rows], end[rows] - guest_end[candidate[rows]]
        covers = (after <= OVERHANG) & ((before > 0) | (after > 0))
        parts.append(Places(owner[rows[covers]], guest[candidate[rows[covers]]], -before[covers]))
        rows = rows[reach[candidate[rows]] >= end[rows]]
    # Several hosts may hold the same small RNA.
    return Places(*np.unique(np.concatenate(parts, axis=1), axis=1))
