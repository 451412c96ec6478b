"""What a count matrix itself says about its features, in their names and its annotation columns."""

import re
from collections.abc import Mapping

from exmark.cohort.tables.matrix_index import MatrixIndex
from exmark.cohort.tables.names import heading_key
from exmark.cohort.tables.rows import cell_at

FEATURE_COLUMNS = ("class", "kind", "gene", "record", "start", "end", "sequence", "loci")

# Points and underscores stand for hyphens in names that have been through R or Python.
MIRNA = re.compile(
    r"(?:^|[|:;,/ ])(?:[a-z]{3,4}[-._])?(mir|let)[-._]?"
    r"(\d+[a-z]{0,3})(?<!hg)((?:[-._]\d(?!p))?)((?:[-._][35]p)?\*?)(?![a-z\d])",  # MIR155HG is a host gene
    re.IGNORECASE,
)
CLASS_BY_NAME = {
    "spikein": re.compile(r"^ERCC-\d|^UniSp\d|spike", re.IGNORECASE),
    "piRNA": re.compile(r"(^|[-_.])piR(NA)?[-_.]", re.IGNORECASE),
    "tRNA": re.compile(r"(^|[-_.])(tRNA|tRF|tDR|tiRNA)[-_.]"),
    "Y_RNA": re.compile(r"^(RNY\d|Y_RNA)"),
    "srpRNA": re.compile(r"^RN7SL\d"),
}
CLASS_BY_BIOTYPE = {"protein_coding": "mRNA", "lincRNA": "lncRNA", "Mt_tRNA": "tRNA", "Mt_rRNA": "rRNA"}
ANNOTATION_HEADINGS = {
    "class": ("class", "rnaclass", "rnatype", "biotype", "genebiotype", "genetype", "type"),
    "gene": ("genename", "genesymbol", "symbol", "gene", "mirna"),
    "sequence": ("sequence", "seq", "read"),
}


def mirna_names(text: str) -> list[str]:
    """The miRNAs that a name mentions, in lower case and without the species: `mir-451a`, `let-7a-5p`."""
    return [re.sub("[._]", "-", "{}-{}{}{}".format(*parts)).lower() for parts in MIRNA.findall(text)]


def describe_features(index: MatrixIndex) -> list[dict[str, str]]:
    """The `FEATURE_COLUMNS` of each feature, "" where unknown."""
    annotations = _annotations(index)
    return [describe_feature(name, annotations.get(at, {})) for name, at in index.features.items()]


def describe_feature(name: str, annotations: Mapping[str, str]) -> dict[str, str]:
    known = dict.fromkeys(FEATURE_COLUMNS, "") | _from_compound_name(name) | dict(annotations)
    known["class"] = CLASS_BY_BIOTYPE.get(known["class"], known["class"])
    gene = known["gene"] or name
    if known["class"] in ("", "misc_RNA"):
        named = (rna_class for rna_class, pattern in CLASS_BY_NAME.items() if pattern.search(gene))
        known["class"] = next(named, "miRNA" if MIRNA.match(gene) else known["class"])
    if known["class"] == "miRNA":
        known["kind"], known["gene"] = known["kind"] or "mirna", gene
    return known


def _from_compound_name(name: str) -> dict[str, str]:
    if exseek := re.fullmatch(r"[^|]*\|([^|]*)\|([^|]*)\|([^|]*)\|([^|]*)\|(\d+)\|(\d+)", name):
        rna_class, gene, domain, record, start, end = exseek.groups()
        kind = "peak" if domain.startswith("peak") else "mirna" if rna_class == "miRNA" else "transcript"
        return {"class": rna_class, "kind": kind, "gene": gene, "record": record, "start": start, "end": end}
    if excerpt := re.fullmatch(r"([^:]+):(\w*RNA|protein_coding|[a-z]+(?:_[a-z]+)+)", name):
        return {"class": excerpt[2], "kind": "transcript", "gene": excerpt[1]}
    return {}


def _annotations(index: MatrixIndex) -> dict[int, dict[str, str]]:
    """By row number, the cells of any class, gene and sequence columns."""
    layout = index.layout
    if layout.samples_in_rows:
        return {}
    used = {layout.name_column, *layout.number_columns, *index.columns}
    spare = {heading_key(heading): at for at, heading in enumerate(layout.headings) if at not in used}
    columns = {
        role: spare[heading]
        for role, headings in ANNOTATION_HEADINGS.items()
        for heading in reversed(headings)
        if heading in spare
    }
    annotations = {}
    for row in layout.grid.rows() if columns else ():
        cells = row.cells(max(columns.values()) + 1)
        found = {role: cell_at(cells, at) for role, at in columns.items()}
        sequence = found.get("sequence", "").upper().replace("U", "T")
        found["sequence"] = sequence if re.fullmatch("[ACGTN]+", sequence) else ""
        annotations[row.number] = {role: cell for role, cell in found.items() if cell not in ("", "NA")}
    return annotations
