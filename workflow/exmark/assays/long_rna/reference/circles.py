"""The back-splices that reads are searched for."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from exmark.assays.long_rna.arrays import WORD, Numbers, WordIndex, as_text, words_at
from exmark.assays.long_rna.back_splices import index_junctions, mark_present
from exmark.assays.long_rna.reference.folder import Circles
from exmark.assays.long_rna.reference.genes import Span, Transcript
from exmark.assays.sequences.fasta import open_lines
from exmark.assays.sequences.genome import MAX_LINE, chromosome_key
from exmark.errors import UserError

# The columns of a table of candidates.
START, END, ON_MINUS, GENE, LAST_WORD, FIRST_WORD = range(6)
NO_CANDIDATES = np.empty((0, 6), np.int64)
# The bases before and after a circle, on the plus strand.
PLUS_SITES, MINUS_SITES = (b"AG", b"GT"), (b"AC", b"CT")
_BED_LINE = re.compile(r'"?([^\s,;"]+)"?[\s,;]+([0-9]{1,10})[\s,;]+([0-9]{1,10})(?![^\s,;])')


def read_bed(path: Path) -> dict[str, list[Span]]:
    spans = defaultdict(list)
    with open_lines(path, MAX_LINE) as lines:
        for number, line in enumerate(lines, 1):
            if found := _BED_LINE.match(line.strip()):
                spans[chromosome_key(found[1])].append((int(found[2]), int(found[3])))
            elif spans and line.strip(" ,;\t\n") and not line.startswith("#"):
                raise UserError(f"{path}, line {number}: expected a chromosome, a start and an end, as in a BED file.")
    if not spans:
        raise UserError(f"{path} lists no circle; it should be a BED file with a chromosome, a start and an end.")
    return spans


def spliced(sequence: bytes, transcript: Transcript) -> bytes:
    return b"".join(sequence[start:end] for start, end in transcript.exons)


def _distinct(candidates: Numbers) -> Numbers:
    return candidates[np.unique(candidates[:, START] << 31 | candidates[:, END], return_index=True)[1]]


def annotated(sequence: bytes, transcripts: Sequence[Transcript], gene_numbers: Mapping[str, int]) -> Numbers:
    """Every run of a transcript's inner exons."""
    long_enough = [transcript for transcript in transcripts if len(transcript.exons) > 2]
    tables, shift = [NO_CANDIDATES], 0
    for transcript in long_enough:
        exons = np.array(transcript.exons)
        bounds = shift + np.concatenate([[0], np.cumsum(exons[:, 1] - exons[:, 0])])
        first, last = np.add(np.triu_indices(len(exons) - 2), 1)
        owner = transcript.on_minus, gene_numbers[transcript.gene.id]
        columns = exons[first, 0], exons[last, 1], *owner, bounds[last + 1] - WORD, bounds[first]
        table = np.stack(np.broadcast_arrays(*columns), axis=1)
        tables.append(table[bounds[last + 1] - bounds[first] >= 2 * WORD])
        shift = bounds[-1]
    candidates = _distinct(np.concatenate(tables))
    text = as_text(b"".join(spliced(sequence, transcript) for transcript in long_enough))
    for column in (LAST_WORD, FIRST_WORD):
        candidates[:, column] = words_at(text, candidates[:, column])
    return candidates


def sites_of(sequence: bytes, span: Span) -> tuple[bytes, bytes]:
    return sequence[max(0, span[0] - 2) : span[0]], sequence[span[1] : span[1] + 2]


def listed(
    sequence: bytes, spans: Sequence[Span], transcripts: Sequence[Transcript], gene_numbers: Mapping[str, int]
) -> Numbers:
    """A listed circle takes its strand from its splice sites, and belongs to the first gene that spans it."""
    hosts = np.array([(t.exons[0][0], t.exons[-1][1], t.on_minus, gene_numbers[t.gene.id]) for t in transcripts])
    hosts = hosts.reshape(-1, 4)
    rows = []
    for start, end in spans:
        if start + 2 * WORD <= end <= len(sequence):
            on_minus = sites_of(sequence, (start, end)) == MINUS_SITES
            genes = hosts[(hosts[:, START] <= start) & (hosts[:, END] >= end) & (hosts[:, ON_MINUS] == on_minus), GENE]
            rows.append((start, end, on_minus, genes[0] if len(genes) else -1, end - WORD, start))
    candidates = np.array(rows, np.int64).reshape(-1, 6)
    for column in (LAST_WORD, FIRST_WORD):
        candidates[:, column] = words_at(np.frombuffer(sequence, np.uint8), candidates[:, column])
    return candidates


def placed(tables: Sequence[Numbers], contig_start: int) -> Numbers:
    """One contig's candidates, each once, on the joined contigs."""
    candidates = _distinct(np.concatenate(tables))
    candidates[:, [START, END]] += contig_start
    return candidates


def without_linear(candidates: Numbers, linear: Iterable[bytes]) -> tuple[Circles, WordIndex]:
    """A junction that the genome or a linear transcript holds too, as repeats and pseudogenes do, proves no circle."""
    junctions = index_junctions(candidates[:, LAST_WORD], candidates[:, FIRST_WORD])
    is_linear = np.zeros(len(candidates), np.bool_)
    for sequence in linear:
        mark_present(as_text(sequence), junctions, is_linear)
    starts, ends, on_minus, genes, last_words, first_words = candidates[~is_linear].T.copy()
    return Circles(starts, ends, on_minus.astype(np.bool_), genes), index_junctions(last_words, first_words)
