"""tRNAs as they are sequenced: with the 3' CCA and histidine's 5' G, which no gene encodes."""

from collections.abc import Iterable

from exmark.assays.sequences.fasta import Record

# One gene in twenty ends in CCA by chance and still gains another, so it is the file that is mature or not.
MATURE_SHARE = 0.9


def mature_trnas(file_records: Iterable[Record]) -> list[Record]:
    """One file's records. Applied to its own result it changes nothing, so a built reference passes as it is."""
    records = list(file_records)
    is_mature = sum(bases.endswith(b"CCA") for _, bases in records) >= MATURE_SHARE * len(records)
    matured = []
    for header, bases in records:
        first = b"G" if "tRNA-His-" in header and bases.startswith(b"GCC") else b""
        last = b"" if is_mature and bases.endswith(b"CCA") else b"CCA"
        matured.append((header, first + bases + last))
    return matured
