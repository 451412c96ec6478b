"""Library kits by the names that a paper gives them."""

from collections.abc import Iterator

import pandas as pd

# A kit that is not listed goes by its name in the config.
PRODUCTS = {
    "truseq": "Illumina TruSeq Small RNA",
    "lexogen": "Lexogen Small RNA-Seq",
    "nextflex_v3": "NEXTflex Small RNA-Seq v3",
    "nextflex_v4": "NEXTflex Small RNA-Seq v4",
    "realseq": "RealSeq",
    "nebnext": "NEBNext Small RNA",
    "qiaseq": "QIAseq miRNA",
    "smarter": "SMARTer smRNA-Seq",
    "cats": "CATS Small RNA-seq",
    "dplex": "D-Plex Small RNA-seq",
    **{f"pico_v{number}": f"SMARTer Stranded Total RNA-Seq Pico v{number}" for number in (1, 2, 3)},
}
NO_PRODUCT = ("custom", "plain", "trimmed")


def kit_sentences(libraries: pd.DataFrame) -> Iterator[str]:
    """Kits can share a layout, so the reads can show only that a library is like one."""
    from_reads = libraries[(libraries["layout"] != "") & (libraries["kit"] != "bam")]
    for (kit, layout, basis), own in from_reads.groupby(["kit", "layout", "basis"]):
        which = "All libraries" if len(own) == len(libraries) else f"{len(own)} of the libraries"
        how = {"inferred": "were found to have", "assumed": "were taken to have"}.get(str(basis), "had")
        product = "" if kit in NO_PRODUCT else f", as in the {PRODUCTS.get(str(kit), kit)} kit"
        yield f"{which} {how} the read layout “{layout}”{product}."
