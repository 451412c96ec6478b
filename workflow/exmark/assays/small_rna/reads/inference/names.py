"""UMIs that UMI-tools, fastp or bcl2fastq moved into the reads' names."""

import re
from contextlib import closing
from pathlib import Path

from exmark.assays.reads.files import first_lines
from exmark.assays.reads.parsing import read_batches
from exmark.assays.small_rna.reads.inference.flanks import MIN_UMI

READS_SEEN = 2000
_TAG = re.compile(rb"@\S*[_:]([ACGTN]+(?:\+[ACGTN]+)?)((?:/1)?)(?:\s|$)")


def umi_in_names(path: Path) -> list[int]:
    """The places of the UMI's bases, counted from the end of the name's first word; none if there is no UMI."""
    first = _TAG.match(next(iter(first_lines(path)), b""))
    if not first:
        return []
    places = [place - len(first[1] + first[2]) for place, base in enumerate(first[1]) if base != ord("+")]
    with closing(read_batches(path)) as batches:
        batch = next(batches)
        assert batch.name_starts is not None
        spans = zip(batch.name_starts[:READS_SEEN], batch.starts, batch.ends, strict=False)
        found = [
            (_TAG.match(batch.text[name:start].tobytes()), batch.text[start:end].tobytes())
            for name, start, end in spans
        ]
    if not all(tag and len(tag[1]) == len(first[1]) for tag, _ in found):
        return []
    # A sample's barcode stands in the same place, and deduplicating on it would erase the counts.
    tagged = {(tag[1], read) for tag, read in found if tag}
    varies = len({tag for tag, _ in tagged}) >= max(MIN_UMI, len(tagged) / 2)
    return places if varies and len(places) >= MIN_UMI else []
