"""What a count matrix itself says about its features, in their names and its annotation columns."""

import re
from collections.abc import Mapping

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


def mirna_names(text: str) -> list[str]:
    """The miRNAs that a name mentions, in lower case and without the species: `mir-451a`, `let-7a-5p`."""
    return [re.sub("[._]", "-", "{}-{}{}{}".format(*parts)).lower() for parts in MIRNA.findall(text)]


def describe_feature(name: str, annotations: Mapping[str, str]) -> dict[str, str]:
    known = dict.fromkeys(FEATURE_COLUMNS, "") | _from_compound_name(name)
    known |= {role: cell for role, cell in annotations.items() if cell}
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
