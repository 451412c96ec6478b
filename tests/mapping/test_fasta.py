import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exmark.assays.sequences.fasta import read_fasta
from exmark.assays.sequences.names import gene_name
from exmark.assays.small_rna.reference.folder import class_files, is_trna
from exmark.errors import UserError

CLEAN = [("#uniSp.2 a spike-in", b"ACGTNACGT"), ("b", b"TTGCA")]


@pytest.mark.parametrize(
    "saved",
    [
        b">#uniSp.2 a spike-in\nACGUNACGU\n>b\nUUGCA",
        b">#uniSp.2 a spike-in\nacgtn\nacgu\n\n>b\nttgca\n\n",
        b">#uniSp.2 a spike-in\r\nACGTN\r\nACGT\r\n>b\r\nTTGCA\r\n",
        b">#uniSp.2 a spike-in\rACGTNACGT\r>b\rTTGCA\r",
        b"\xef\xbb\xbf# made by hand\n> #uniSp.2 a spike-in \nACGTV ACGT \n;note\n>b\nTTGCA\n",
    ],
)
@pytest.mark.parametrize("suffix", [".fa", ".fa.gz"])
def test_files_as_saved_are_read_as_meant(tmp_path, saved, suffix):
    path = tmp_path / f"class{suffix}"
    path.write_bytes(gzip.compress(saved) if suffix.endswith("gz") else saved)
    assert list(read_fasta(path)) == CLEAN


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b">a\nACGT\n\n# note\nACGT>b\nACGT\n", "line 5: a header is glued"),
        (b"ACGT\n", "line 1: expected a FASTA header"),
        (b">a\nACGT\n>b\nMEEPQ\n", "line 4: 'E' is not a nucleotide"),
        (b">\nACGT\n", "line 1: a record has no name"),
        (gzip.compress(b">a\n" + b"ACGT" * 999)[:-12], "cannot be read"),
    ],
)
def test_a_damaged_file_names_the_place(tmp_path, saved, message):
    (tmp_path / "a.fa").write_bytes(saved)
    with pytest.raises(UserError, match=message):
        list(read_fasta(tmp_path / "a.fa"))


def test_the_published_file_with_a_glued_header_is_refused(data):
    with pytest.raises(UserError, match="line 1312: a header is glued"):
        list(read_fasta(data / "annotation/ensembl_ncrna_glued_header.fa.gz"))


@given(st.lists(st.sampled_from([b">", b"\n", b"\r", b"#", b"ACGU", b"n", b" ", b"\xff", b"\0", b"\x1c", b"x y"])))
def test_any_bytes_give_records_or_a_message(tmp_path, pieces):
    (tmp_path / "a.fa").write_bytes(b"".join(pieces))
    try:
        records = list(read_fasta(tmp_path / "a.fa"))
    except UserError:
        return
    assert all(gene_name(header) and set(sequence) <= set(b"ACGTN") for header, sequence in records)


def test_classes_are_named_by_their_files(tmp_path):
    for name in ("circRNA.fasta", "mature.fa.gz", "Spike_in.fa", "._tRNA.fa", "manifest.json", "tRNA.fa.fai"):
        (tmp_path / name).touch()
    assert list(class_files(tmp_path)) == ["spikein", "miRNA", "circRNA"]
    assert [is_trna(name) for name in ("tRNA", "mt_tRNA", "vtRNA")] == [True, True, False]


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "holds no"),
        (["miRNA.fa", "mirna.fa.gz"], "both give the class miRNA"),
        (["genome.fa"], "mapping.genome"),
        (["unmapped.fa"], "cannot name a class"),
        ([f"class{number}.fa" for number in range(21)], "at most 20"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, names, message):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(UserError, match=message):
        class_files(tmp_path)


@pytest.mark.parametrize(
    ("header", "gene"),
    [
        ("hsa-miR-1-3p MIMAT01 Homo sapiens miR-1-3p", "hsa-miR-1-3p"),
        ("ENST01.1 ncrna gene:ENSG01.1 gene_biotype:snRNA gene_symbol:RNU1 description:x", "RNU1"),
        ("ENST01.1 ncrna gene:ENSG01.1 gene_biotype:snRNA", "ENSG01.1"),
        ("ENST01.2|ENSG01.5|-|-|ABC1-002|ABC1|1657|processed_transcript|", "ABC1"),
        ('ENSG01.1\tgene_id "ENSG01.1"; gene_name "RNY4"; level 3;', "RNY4"),
        ("Mus_musculus_tRNA-Gly-GCC-2-1 (tRNAscan-SE ID: chr1.trna1) Gly (GCC)", "tRNA-Gly-GCC-2-1"),
        ("URS01_9606 Homo sapiens (human) piR-1", "piR-1"),
        ("NM_01.3 Homo sapiens some protein (ABC1), mRNA", "ABC1"),
    ],
)
def test_gene_names(header, gene):
    assert gene_name(header) == gene
