"""Record and gene names from the header styles of the usual sources."""

import re

# A pattern that starts with a literal is searched for several times faster than one that starts with `\b`.
_GENE_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r'gene_(?<!\wgene_)(?:name|symbol)[ :=]"?([^\s";]+)',  # Ensembl FASTA, and GTF or GFF attributes
        r"^ENS[A-Z]*T\d[^|\s]*(?:\|[^|\s]*){4}\|([^|\s]+)\|",  # GENCODE transcripts
        r"^\S*?((?:nm-|nmt-)?tRNA-[A-Za-z]+\d?-[A-Z?]{3}[-\d]*)",  # GtRNAdb
        r"^URS\w+ .*\b(piR-[\w-]+)",  # RNAcentral piRNAs
        r"^(?:\w+_)?URS.*\((?!human\)|house.mouse\))([\w.-]+)\)$",  # RNAcentral, with the symbol in brackets
        r"^[NX][MR]_\d\S* .*\(([\w.-]+)\),",  # RefSeq
        r"gene(?<!\wgene)[:=](\S+)",  # Ensembl without a symbol, and gffread
        r"^gnl\|uv\|([^:\s]+)",  # UniVec
        r"^hg\d+_ct_[A-Za-z]+_\d+_(\S+)",  # UCSC table browser
        r"^ENST_(\S+)",
    )
]
_MITOCHONDRIAL_TRNA = re.compile(r"^mtdb\w+\|[^|]*\|\d+\|(\w+)\|(\w+)")


def record_name(header: str) -> str:
    """The name that aligners and genome browsers give the record."""
    return header.split(maxsplit=1)[0]


def gene_name(header: str) -> str:
    """The gene's symbol if the header holds one, otherwise the record's name."""
    if match := _MITOCHONDRIAL_TRNA.match(header):
        return f"mt-tRNA-{match[1]}-{match[2]}"
    for pattern in _GENE_PATTERNS:
        if match := pattern.search(header):
            return match[1]
    return record_name(header)
