"""The report's section on microbes."""

from exmark.report.blocks import Column, Section, table_of
from exmark.report.results import Results

GENERA_SHOWN = 15
GENUS_COLUMNS = {
    "gene": Column("Genus"),
    "molecules": Column("Molecules", ",d"),
    "samples": Column("Samples", "d"),
    "flags": Column("Flags"),
}


def microbes_section(results: Results) -> Section:
    counts = results.table("matrices/microbes.tsv").iloc[:, 1:].astype(int)
    genera = results.table("matrices/microbe_features.tsv")
    genera = genera.assign(molecules=counts.sum(axis=1), samples=(counts > 0).sum(axis=1))
    shares = results.table("qc/microbes.tsv")["host_share"].dropna()
    host = "The database lacks the host or classified nothing, so host reads may pass for microbes."
    if len(shares):
        host = f"A median of {shares.median():.1%} of the classified leftovers still looked like the host."
    commonest = genera.sort_values("molecules", ascending=False, kind="stable").head(GENERA_SHOWN)
    caption = "In plasma, most microbial reads come from reagents. A flag is a reason to suspect that."
    return Section("Microbes", [host, table_of(commonest, GENUS_COLUMNS, "Commonest genera", caption=caption)])
