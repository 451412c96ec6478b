from dataclasses import replace

import pytest

from exmark.assays.long_rna.reference.folder import Reference
from exmark.runner.cli import main
from exmark.simulation.genome import simulate_genome
from exmark.simulation.long_rna import Library


def build(folder, files, *more):
    options = [str(word) for part, path in files.items() for word in (f"--{part}", path)]
    main(["reference", str(folder), "--assay", "long_rna", *options, *map(str, more)])
    return Reference.load(folder)


def refusal(capsys, folder, files, *more):
    with pytest.raises(SystemExit):
        build(folder, files, *more)
    assert not [path for path in folder.parent.iterdir() if path.is_dir()]
    return capsys.readouterr().err


def test_a_ready_index_and_a_shuffled_gtf_of_other_names_give_the_same_reference(
    genome, reference, tmp_path, count, lane, counted
):
    files = genome.write(tmp_path)
    lines = files["gtf"].read_text().replace("chrM", "MT").replace("chr1", "1").splitlines()
    files["gtf"].write_text("\r\n".join(["#!comment", *lines[::-1]]), encoding="utf-8-sig")
    again = build(tmp_path / "again", files, "--hisat2-index", reference.folder / "hisat2/genome")
    assert again.manifest["digest"] == reference.manifest["digest"]
    assert count(lane, reference=again)[1].fates == counted[1].fates


def test_a_gtf_or_an_index_of_another_assembly_is_refused(genome, reference, tmp_path, capsys):
    files = replace(genome, contigs={**genome.contigs, "chr1": b"ACGTA" + genome.contigs["chr1"]}).write(tmp_path)
    assert "introns in" in refusal(capsys, tmp_path / "r", files)
    files = replace(genome, contigs={**genome.contigs, "chr1": genome.contigs["chr1"][:9000]}).write(tmp_path)
    assert "outside its chromosome" in refusal(capsys, tmp_path / "r", files)
    files = simulate_genome(20, seed=1).write(tmp_path)
    index = reference.folder / "hisat2/genome"
    assert "bases in the index" in refusal(capsys, tmp_path / "r", files, "--hisat2-index", index)


def test_circles_that_count_from_one_are_refused(genome, tmp_path, capsys):
    spans = [(gene.exons[1][0] + 1, gene.exons[2][1]) for gene in genome.circles.values()]
    (tmp_path / "c.bed").write_text("".join(f"chr1\t{start}\t{end}\n" for start, end in spans))
    files = {**genome.write(tmp_path), "circles": tmp_path / "c.bed"}
    assert "count from 0" in refusal(capsys, tmp_path / "r", files, "--no-index")


def test_a_missing_aligner_is_named_with_its_package(genome, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "apt install hisat2" in refusal(capsys, tmp_path / "r", genome.write(tmp_path))


def test_a_junction_that_the_genome_holds_is_no_circle(genome, reference, tmp_path):
    gene = next(iter(genome.circles.values()))
    ring = genome.rna(gene, gene.exons[1:3])
    pseudogene = replace(genome, contigs={**genome.contigs, "chr2": ring + ring})
    other = build(tmp_path / "r", pseudogene.write(tmp_path), "--no-index")
    spans = [set(zip(one.circles.starts, one.circles.ends, strict=True)) for one in (reference, other)]
    assert spans[0] - spans[1] == {(gene.exons[1][0], gene.exons[2][1])}


def test_spike_ins_are_counted_and_vectors_set_aside(genome, reference, tmp_path, count):
    spike, vector = genome.microbes["Klebsiella"], genome.microbes["Ralstonia"]
    (tmp_path / "spikes.fa").write_bytes(b">ERCC-00002\n" + spike)
    (tmp_path / "vectors.fa").write_bytes(b">phiX\n" + vector)
    files = {**genome.write(tmp_path), "spike-ins": tmp_path / "spikes.fa", "univec": tmp_path / "vectors.fa"}
    spiked = build(tmp_path / "r", files, "--hisat2-index", reference.folder / "hisat2/genome")
    reads = [source[start : start + 80] for source in (spike, vector) for start in range(0, 1000, 10)]
    Library((reads, []), {}).write([tmp_path / "a.fq"])
    counts, account = count([tmp_path / "a.fq"], reference=spiked)
    assert (account.fates["spike_in"], account.fates["univec"]) == (100, 100)
    assert (spiked.genes[-1].feature, counts.molecules[-1]) == ("ERCC-00002|spikein|ERCC-00002", 100)


def test_the_published_sources_are_listed(tmp_path, capsys):
    main(["reference", str(tmp_path / "r"), "--assay", "long_rna", "--species", "human", "--list"])
    parts = [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()]
    assert parts == ["genome", "gtf", "rrna", "univec"]
