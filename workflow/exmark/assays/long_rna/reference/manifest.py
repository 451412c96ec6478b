"""The files of a reference folder. Light enough for the checks before a run."""

import json
from pathlib import Path
from typing import Any

from exmark.errors import UserError

FORMAT_VERSION = 1
MANIFEST, TABLES, GENES, SPLICE_SITES = "manifest.json", "tables.npz", "genes.tsv", "splice_sites.txt"
INDEX = "hisat2/genome"
HOW_TO_INSTALL = "install it with `apt install hisat2` or `conda install -c bioconda hisat2`"


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        manifest = {}
    if manifest.get("assay") != "long_rna":
        raise UserError(f"{folder} is not a long RNA reference; build one with `exmark reference --assay long_rna`.")
    if manifest["format_version"] > FORMAT_VERSION:
        raise UserError(f"The reference {folder} was built by a newer exmark; upgrade exmark or build it again.")
    return manifest


def index_files(prefix: Path) -> list[Path]:
    """The files of the HISAT2 index with this prefix; none unless all are there."""
    for suffix in ("ht2", "ht2l"):
        files = [Path(f"{prefix}.{part}.{suffix}") for part in range(1, 9)]
        if all(file.is_file() for file in files):
            return files
    return []
