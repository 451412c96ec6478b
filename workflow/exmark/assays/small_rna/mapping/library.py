"""Matching one library's distinct inserts against every class."""

import numpy as np

from exmark.assays.small_rna.mapping.evidence import weigh_classes
from exmark.assays.small_rna.mapping.hits import Hits, Places
from exmark.assays.small_rna.mapping.matcher import NO_HIT, match_reads, sequence_digests
from exmark.assays.small_rna.mapping.mirna import match_matures
from exmark.assays.small_rna.reads.inserts import Inserts
from exmark.assays.small_rna.reference.folder import HAIRPIN, MIRNA
from exmark.assays.small_rna.reference.index import BLOCK, Index, PackedText
from exmark.assays.small_rna.settings import MappingSettings

SMALL_CLASS_BASES = 2_000_000
SMALL_CLASS_ALLOWANCE = 25


def match_library(index: Index, inserts: Inserts, settings: MappingSettings) -> Hits:
    catalogue = index.catalogue
    reads, starts, lengths = PackedText.of(inserts.bases), inserts.offsets[:-1], inserts.lengths
    sizes = catalogue.class_blocks() * BLOCK
    most_hits = settings.max_places * np.where(sizes > SMALL_CLASS_BASES, 1, SMALL_CLASS_ALLOWANCE)
    found = match_reads(index.transcripts, reads, starts, lengths, settings.mismatches, sizes.cumsum(), most_hits)
    record = index.transcripts.record_of_block[found.position // BLOCK]
    places = Places(found.read, record, (found.position - catalogue.starts[record]).astype(np.int32))
    fewest, loci = found.fewest, found.exact

    if MIRNA in catalogue.classes:
        mirna, hairpin = catalogue.class_number(MIRNA), catalogue.class_number(HAIRPIN)
        matures = match_matures(index, reads, starts, lengths, settings.mismatches, settings.untemplated)
        place_class = catalogue.record_class[record]
        if HAIRPIN in catalogue.classes:
            # A mature sequence is not a locus besides its precursor, and its reads are not the precursor's too.
            copied = (place_class == mirna) & (found.mismatches == 0) & (fewest[found.read, hairpin] == 0)
            np.subtract.at(loci, found.read[copied], 1)
            fewest[matures.rows, hairpin] = NO_HIT
        fewest[:, mirna] = NO_HIT
        fewest[matures.rows, mirna] = matures.mismatches
        others = places.where((place_class != mirna) & (fewest[found.read, place_class] != NO_HIT))
        places = Places.joined(others, Places(matures.read, matures.record, np.zeros_like(matures.read)))

    pattern, evidence = weigh_classes(catalogue, inserts.counts, lengths, fewest, places)
    digests = sequence_digests(reads, starts, lengths)
    return Hits(inserts.counts, lengths.astype(np.int32), digests, loci, pattern, places, evidence)
