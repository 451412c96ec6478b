"""Where each part of a human or mouse reference is published."""

from dataclasses import dataclass

# Release 23 renamed thousands of miRNAs, so its counts cannot be compared with most published ones.
MIRBASE_RELEASE = "22.1"
MIRBASE_RECORDS = {"mature": 48_885, "hairpin": 38_589}
PARTS = {
    "mature": "mature miRNAs, as in miRBase's mature.fa",
    "hairpin": "miRNA precursors, as in miRBase's hairpin.fa",
    "transcripts": "GENCODE's transcripts, or Ensembl's cdna and ncrna files",
    "trna": "tRNAs without introns, as in GtRNAdb's mature tRNA file",
    "rrna": "ribosomal RNAs",
    "pirna": "piRNAs",
    "univec": "vector and adapter sequences",
}


@dataclass(frozen=True)
class Source:
    """`location` is an address or a local path; `file_name` is what a download is kept as.

    `records` is the number that the file is known to hold, or 0.
    """

    part: str
    location: str
    version: str = "given by the user"
    file_name: str = ""
    records: int = 0


@dataclass(frozen=True)
class Species:
    latin: str
    mirbase: str
    taxon: int
    gencode: str
    gtrnadb: tuple[str, str]
    rrna_accessions: tuple[str, ...]


SPECIES = {
    "human": Species("Homo_sapiens", "hsa", 9606, "47", ("Hsapi38", "hg38"), ("NR_046235.3", "NR_023363.1")),
    "mouse": Species("Mus_musculus", "mmu", 10090, "M36", ("Mmusc39", "mm39"), ("NR_046233.2", "NR_030686.1")),
}


def _mirbase(part: str, release: str) -> Source:
    address = f"https://www.mirbase.org/download_version_files/{release}/{part}.fa"
    if release == MIRBASE_RELEASE:
        return Source(part, address, f"miRBase {release}", f"{part}.fa", MIRBASE_RECORDS[part])
    return Source(part, address, f"miRBase {release}", f"{part}-{release}.fa")


def published_sources(name: str, mirbase: str = MIRBASE_RELEASE) -> list[Source]:
    species = SPECIES[name]
    folder, assembly = species.gtrnadb
    accessions = ",".join(species.rrna_accessions)

    def source(part: str, folder: str, file_name: str, version: str) -> Source:
        return Source(part, f"{folder}/{file_name}", version, file_name)

    return [
        _mirbase("mature", mirbase),
        _mirbase("hairpin", mirbase),
        source(
            "trna",
            f"https://gtrnadb.ucsc.edu/genomes/eukaryota/{folder}",
            f"{assembly}-mature-tRNAs.fa",
            f"GtRNAdb, {assembly}",
        ),
        Source(
            "rrna",
            f"https://eutils.ncbi.nlm.nih.gov/entrez/eutils/efetch.fcgi?db=nuccore&id={accessions}&rettype=fasta&retmode=text",
            f"RefSeq {accessions}",
            f"{name}-rRNA.fa",
        ),
        source(
            "pirna",
            "http://bigdata.ibp.ac.cn/piRBase/download/v3.0/fasta",
            f"{species.mirbase}.gold.fa.gz",
            "piRBase 3.0, gold standard set",
        ),
        source("univec", "https://ftp.ncbi.nlm.nih.gov/pub/UniVec", "UniVec_Core", "UniVec_Core, current build"),
        source(
            "transcripts",
            f"https://ftp.ebi.ac.uk/pub/databases/gencode/Gencode_{name}/release_{species.gencode}",
            f"gencode.v{species.gencode}.transcripts.fa.gz",
            f"GENCODE {species.gencode}",
        ),
    ]
