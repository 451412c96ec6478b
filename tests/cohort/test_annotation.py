import pytest

from exmark.assays.annotation import read_annotation
from exmark.errors import UserError

ALB, AFP = "ENSG00000163631", "ENSG00000081051"


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("plain.tsv", f"{ALB}\tALB\n{AFP}\tAFP\n", "utf-8"),
        ("excel.csv", f"Our genes\n\nGene;ID\nALB;{ALB}\n\nAFP;{AFP}\n", "utf-16"),
        (
            "mart.csv",
            f'Gene stable ID,Gene description,Gene name\n{ALB},"albumin, serum",ALB\n{AFP},fetoprotein,AFP\n',
            "cp1252",
        ),
        ("genes.GTF", f'4\tgene_id "{ALB}"; gene_name "ALB";\n4\tgene_id "{AFP}"; gene_name "AFP";\n', "utf-8"),
    ],
)
def test_accessions_get_their_names(tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    assert read_annotation([tmp_path / name])["gene"].to_dict() == {ALB: "ALB", AFP: "AFP"}


@pytest.mark.parametrize(
    ("text", "message"), [("ALB,albumin\n", "pairs no Ensembl"), (f"{ALB},albumin,ALB\n", "head the names")]
)
def test_a_table_without_clear_pairs_is_refused(tmp_path, text, message):
    (tmp_path / "genes.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_annotation([tmp_path / "genes.csv"])
