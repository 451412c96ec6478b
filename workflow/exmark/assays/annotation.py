"""What a reference says of a user's features: their accessions, their genes and their sequences."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
from xopen import xopen

from exmark.assays.small_rna.reference.fasta import read_fasta
from exmark.assays.small_rna.reference.folder import class_files
from exmark.assays.small_rna.reference.names import gene_name, record_name
from exmark.cohort.cohort import Cohort
from exmark.cohort.feature_names import ACCESSION, describe
from exmark.cohort.matching import match_features
from exmark.errors import UserError

# A longer RNA has no one sequence to assay.
LONGEST_SEQUENCE = 400
GTF_GENE = re.compile(r'gene_id "([^"]+)".*?gene_name "([^"]+)"')
Entry = tuple[str, str, str, str]  # name, gene, accession or record, sequence


def annotation_files(paths: Sequence[Path]) -> list[Path]:
    return [file for path in paths for file in (class_files(path).values() if path.is_dir() else [path])]


def read_annotation(paths: Sequence[Path]) -> pd.DataFrame:
    """A feature table from reference folders, FASTA or GTF files, and tables of accessions and names."""
    entries = {entry[0]: entry for file in annotation_files(paths) for entry in _entries(file)}
    return describe(list(entries), pd.DataFrame(entries.values(), columns=["name", "gene", "record", "sequence"]))


def _entries(path: Path) -> Iterator[Entry]:
    if not path.is_file():
        raise UserError(f"annotation: there is no file {path}.")
    if {".fa", ".fasta", ".fna"} & set(path.suffixes):
        for header, sequence in read_fasta(path):
            name = record_name(header)
            yield name, gene_name(header), next(iter(ACCESSION.findall(header)), name), sequence.decode()
        return
    with xopen(path, encoding="utf-8-sig", errors="replace") as lines:
        for line in lines:
            gene = GTF_GENE.search(line)
            cells = list(gene.groups()) if gene else next(csv.reader([line.replace("\t", ",")]), [])[:2]
            if len(cells) == 2 and not line.startswith("#"):
                accession, name = cells if ACCESSION.match(cells[0]) else cells[::-1]
                if ACCESSION.match(accession):
                    yield accession, name.strip(), accession, ""


def annotated(cohort: Cohort, reference: pd.DataFrame) -> Cohort:
    """Only what the cohort's own files left unknown is filled in."""
    if reference.empty:
        return cohort
    features = cohort.features
    peaks = features[(features["kind"] == "peak") & (features["start"] != "")]
    found = match_features(features.drop(peaks.index), reference).found
    known = reference.loc[list(found.values()), ["gene", "record", "sequence"]].set_axis(list(found))
    known = known.reindex(features.index, fill_value="")
    by_record = dict(zip(reference.index.str.partition(".").get_level_values(0), reference["sequence"], strict=True))
    known.loc[peaks.index, "sequence"] = [
        by_record.get(record.partition(".")[0], "")[int(start) : int(end)]
        for record, start, end in peaks[["record", "start", "end"]].to_numpy()
    ]
    known["sequence"] = known["sequence"].where(known["sequence"].str.len() <= LONGEST_SEQUENCE, "")
    # An accession stands in for a gene's name only while there is no other.
    features = features.assign(
        gene=features["gene"].mask(features["gene"].str.match(ACCESSION) & (known["gene"] != ""), "")
    )
    filled = features.assign(**{name: features[name].mask(features[name] == "", known[name]) for name in known.columns})
    return replace(cohort, features=describe(filled.index.tolist(), filled))
