"""`exmark reference`, on published files served from a loopback server."""

import gzip
import hashlib
import json
import re
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import dnaio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exmark.assays.sequences import download
from exmark.assays.sequences.names import gene_name
from exmark.assays.sequences.sources import PARTS
from exmark.assays.small_rna.reference.folder import class_files
from exmark.runner.cli import main

SEQUENCE = "ACGTTGCATGCCATGACTGACCATG"


def build(folder, *arguments):
    main(["reference", str(folder), *map(str, arguments)])
    return {name: records(path) for name, path in class_files(folder).items()}


def refusal(capsys, folder, *arguments):
    with pytest.raises(SystemExit):
        build(folder, *arguments)
    assert not folder.exists()
    assert not list(folder.parent.glob(".partial*"))
    return capsys.readouterr().err


def records(path):
    with dnaio.open(path, fileformat="fasta") as fasta:
        return {record.name: record.sequence.upper().replace("U", "T") for record in fasta}


def by_id(found):
    return {header.split()[0]: sequence for header, sequence in found.items()}


def write(path, text):
    path.write_text(text)
    return path


@pytest.fixture
def annotation(data):
    return data / "annotation"


@pytest.fixture
def server(data, annotation, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "RETRY", download.RETRY.new(backoff_factor=0))
    files = {
        "/mature.fa": annotation / "mature.fa.gz",
        "/hairpin.fa": annotation / "hairpin.fa.gz",
        "/hg38-mature-tRNAs.fa": annotation / "hg38-tRNAs-all.fa.gz",
        "/gencode.v47.transcripts.fa.gz": annotation / "gencode.v28.transcripts.1.1.10M.fa.gz",
        "/human-rRNA.fa": data / "reference/rRNA.fa.gz",
        "/hsa.gold.fa.gz": data / "reference/piRNA.fa.gz",
        "/UniVec_Core": data / "reference/univec.fa.gz",
    }
    state = SimpleNamespace(requests=[], faults={}, files=files)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            fault = state.faults.get(self.path)
            fault = next(fault, None) if isinstance(fault, Iterator) else fault
            body = b"<html>\n>Sign in</html>" if fault == "page" else files[self.path].read_bytes()
            self.send_response(fault if isinstance(fault, int) else 200)
            if not callable(fault):
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if not isinstance(fault, int):
                self.wfile.write(fault(body) if callable(fault) else body[: len(body) // 2] if fault == "cut" else body)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        state.address = f"http://127.0.0.1:{httpd.server_port}"
        yield state
        httpd.shutdown()


def test_a_human_reference_is_built_from_downloads(server, data, annotation, tmp_path):
    folder = tmp_path / "human"
    spikes = annotation / "spike_sequences.csv.gz", annotation / "miND_spikeins_core.fa.gz"
    built = build(folder, "--species", "human", "--mirror", server.address, "--spike-ins", *spikes)

    for name in ("miRNA", "piRNA", "univec"):
        assert built[name].keys() == records(data / f"reference/{name}.fa.gz").keys()
    assert built["miRNA"] == records(data / "reference/miRNA.fa.gz")
    assert len(built["hairpin"]) == 1917
    assert len(built["spikein"]) == 30 + len(records(spikes[1]))
    assert built["spikein"]["RC2-16"] == "CACGCACGCTCAGATA"
    assert {gene_name(header) for header in built["srpRNA"]} == {"RN7SL657P", "RN7SL574P", "RN7SL451P"}
    assert len(built["Y_RNA"]) == 3

    genes, trnas = by_id(records(annotation / "hg38-tRNAs-all.fa.gz")), by_id(built["tRNA"])
    assert len(trnas) == len(genes) - 1, "the E. coli tRNA is left out"
    assert trnas["tRNA-Ala-AGC-1-1"] == genes["Homo_sapiens_tRNA-Ala-AGC-1-1"] + "CCA"
    assert trnas["tRNA-His-GTG-1-1"] == "G" + genes["Homo_sapiens_tRNA-His-GTG-1-1"] + "CCA"

    manifest = json.loads((folder / "manifest.json").read_text())
    sources = {source["part"]: source for source in manifest["sources"]}
    assert (manifest["format_version"], sources["transcripts"]["version"]) == (1, "GENCODE 47")
    assert sources["mature"]["version"] == sources["hairpin"]["version"] == "miRBase 22.1"
    assert sources["mature"]["sha256"] == hashlib.sha256(server.files["/mature.fa"].read_bytes()).hexdigest()
    for name, entry in manifest["classes"].items():
        assert entry["sha256"] == hashlib.sha256((folder / entry["file"]).read_bytes()).hexdigest()
        assert entry["records"] == len(built[name])

    build(tmp_path / "again", "--species", "human", "--offline", "--downloads", tmp_path / "human-downloads")
    again = json.loads((tmp_path / "again/manifest.json").read_text())["classes"]
    assert again == {name: entry for name, entry in manifest["classes"].items() if name != "spikein"}


def test_failed_downloads_are_all_named_and_only_they_are_tried_again(server, tmp_path, capsys):
    server.faults.update({"/hg38-mature-tRNAs.fa": 403, "/UniVec_Core": "cut", "/human-rRNA.fa": "page"})
    arguments = tmp_path / "human", "--species", "human", "--mirror", server.address, "--without", "mature", "hairpin"
    message = refusal(capsys, *arguments)
    assert all(words in message for words in ("403", "closed before the end", "a web page", "--without trna"))
    failed = set(server.faults)
    server.faults.clear()
    server.requests.clear()
    assert {"tRNA", "univec", "rRNA"} <= build(*arguments).keys()
    assert set(server.requests) == failed


def only_mirnas(server):
    return "--species", "human", "--mirror", server.address, "--without", *(part for part in PARTS if part != "mature")


@pytest.mark.parametrize(
    "sent_without_a_length",
    [
        lambda body: body[: len(body) // 2],
        lambda body: gzip.decompress(body)[:-5],
        lambda body: gzip.decompress(body).partition(b">hsa-miR-451a")[0],
        lambda body: b"Access denied\n",
    ],
)
def test_a_cut_download_or_a_denial_is_never_kept(server, tmp_path, capsys, sent_without_a_length):
    server.faults["/mature.fa"] = sent_without_a_length
    assert "mature.fa was not downloaded" in refusal(capsys, tmp_path / "human", *only_mirnas(server))
    assert not list((tmp_path / "human-downloads").iterdir())


def test_a_busy_server_is_asked_again_and_a_saved_page_is_replaced(server, tmp_path):
    server.faults["/mature.fa"] = iter([429, 503, "cut", gzip.decompress])
    write(tmp_path / "mature.fa", "Access denied\n")
    assert len(build(tmp_path / "human", *only_mirnas(server), "--downloads", tmp_path)["miRNA"]) == 2656
    assert len(server.requests) == 4


def test_the_mirbase_release_is_chosen_and_recorded_truly(server, data, tmp_path, capsys):
    main(["reference", "unused", "--species", "human", "--mirbase", "23.1", "--list"])
    assert "download_version_files/23.1/hairpin.fa" in capsys.readouterr().out
    server.files["/mature-23.1.fa"] = server.files["/mature.fa"] = data / "reference/miRNA.fa.gz"
    for release, recorded in [("23.1", "miRBase 23.1"), ("22.1", "unknown (2,656 records)")]:
        build(tmp_path / release, *only_mirnas(server), "--mirbase", release, "--downloads", tmp_path / "kept")
        assert json.loads((tmp_path / release / "manifest.json").read_text())["sources"][0]["version"] == recorded


def test_a_mouse_reference_holds_only_mouse_mirnas(server, annotation, tmp_path):
    others = ["--without", "hairpin", "trna", "rrna", "pirna", "univec", "transcripts"]
    built = build(tmp_path / "mouse", "--species", "Mouse", "--mature", f"{server.address}/mature.fa", *others)
    everything = records(annotation / "mature.fa.gz")
    assert built == {"miRNA": {header: everything[header] for header in everything if "Mus musculus" in header}}


def test_a_genome_gives_the_sequences_that_mirbase_and_samtools_give(annotation, require, tmp_path):
    require("samtools")
    genome = tmp_path / "genome.fa"
    genome.write_bytes(gzip.decompress((annotation / "genome.fa.gz").read_bytes()))
    gtf, gff = annotation / "gene_annotations.gtf.gz", annotation / "mirna_annotations.gff3.gz"
    built = build(tmp_path / "cut", "--genome", genome, "--gtf", gtf, "--mirna-gff", gff, "--all-isoforms")

    for name, published in [("miRNA", "mature.fa.gz"), ("hairpin", "hairpin.fa.gz")]:
        assert len(built[name]) > 40
        assert built[name].items() <= by_id(records(annotation / published)).items()
    exons = [line.split("\t") for line in gzip.decompress(gtf.read_bytes()).decode().splitlines() if "\texon\t" in line]
    expected = {}
    for strand, options in [("+", []), ("-", ["--reverse-complement"])]:
        stranded = [exon for exon in exons if exon[6] == strand]
        command = ["samtools", "faidx", genome, *options, *(f"19:{exon[3]}-{exon[4]}" for exon in stranded)]
        cut = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split(">")[1:]
        for exon, record in zip(stranded, cut, strict=True):
            name = re.search('transcript_id "(.*?)"', exon[8])[1]
            expected[name] = expected.get(name, "") + "".join(record.split()[1:])
    assert by_id(built["mRNA"] | built["lncRNA"]) == expected


def test_transcripts_are_classed_by_their_gene(tmp_path):
    rows = [
        ("T1", "G1", "ALB", "retained_intron", 4),
        ("T2", "G1", "ALB", "protein_coding", 1),
        ("T3", "G1", "ALB", "protein_coding", 2),
        ("T4", "G2", "MALAT1", "lncRNA", 1),
        ("T5", "G3", "PTENP1", "processed_transcript", 2),
        ("T6", "G3", "PTENP1", "processed_pseudogene", 1),
        ("T7", "G4", "RNY4", "misc_RNA", 1),
        ("T8", "G5", "MT-TF", "Mt_tRNA", 1),
        ("T9", "G6", "RN7SK", "misc_RNA", 1),
        ("T10", "G7", "Rn7s1", "misc_RNA", 1),
        ("T11", "ENSG00000286171.1", "ENSG00000286171", "lncRNA", 1),
    ]
    styles = {
        "gencode": ">ENS{0}|{1}|-|-|{2}-201|{2}|99|{3}|\n",
        "ensembl": ">ENS{0} cdna gene:{1} gene_biotype:any transcript_biotype:{3} gene_symbol:{2} description:x\n",
    }
    for name, style in styles.items():
        source = write(tmp_path / f"{name}.fa", "".join(style.format(*row) + SEQUENCE * row[4] + "\n" for row in rows))
        assert build(tmp_path / name, "--transcripts", source) == {
            "mRNA": {"ENST3 gene_name=ALB": SEQUENCE * 2, "ENST1_1-74 gene_name=ALB": (SEQUENCE * 4)[1:74]},
            "lncRNA": {"ENST4 gene_name=MALAT1": SEQUENCE},
            "Y_RNA": {"ENST7 gene_name=RNY4": SEQUENCE, "ENST11 gene_name=RNY5": SEQUENCE},
            "tRNA": {"ENST8 gene_name=MT-TF": SEQUENCE + "CCA"},
            "misc_RNA": {"ENST9 gene_name=RN7SK": SEQUENCE},
            "srpRNA": {"ENST10 gene_name=Rn7s1": SEQUENCE},
        }


def test_every_exon_and_junction_is_covered_without_repeating_the_shared_ones(annotation, tmp_path):
    def texts(folder, *flags):
        built = build(folder, "--transcripts", annotation / "gencode.v28.transcripts.1.1.10M.fa.gz", *flags)
        return [*built["mRNA"].values(), *built["lncRNA"].values()]

    lean, whole = texts(tmp_path / "lean"), texts(tmp_path / "whole", "--all-isoforms")
    windows = {text[at : at + 50] for text in lean for at in range(len(text) - 49)}
    assert windows == {text[at : at + 50] for text in whole for at in range(len(text) - 49)}
    assert sum(map(len, lean)) < 1.2 * len(windows) < 0.7 * sum(map(len, whole))


def test_cca_is_not_added_twice_and_names_stay_distinct(tmp_path):
    trnas = write(tmp_path / "t.fa", "".join(f">tRNA-Gly-GCC-{n}\n{SEQUENCE}CCA\n" for n in range(6)))
    circles = write(tmp_path / "c.fa", f">c\n{SEQUENCE}\n>c\n{SEQUENCE}\n>c\n{SEQUENCE}A\n")
    built = build(tmp_path / "own", "--trna", trnas, "--add", f"circRNA={circles}")
    assert set(built["tRNA"].values()) == {SEQUENCE + "CCA"}
    assert built["circRNA"] == {"c": SEQUENCE, "c_2": SEQUENCE + "A"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "nothing to build from"),
        (["--mature", "absent.fa"], "There is no file absent.fa"),
        (["--mature", "mature.fa.gz"], "several species"),
        (["--transcripts", "ensembl_ncrna_glued_header.fa.gz"], "gives no transcript type"),
        (["--add", "snRNA=ensembl_ncrna_glued_header.fa.gz"], "line 1312: a header is glued"),
        (["--gtf", "gene_annotations.gtf.gz"], "--genome goes together with"),
        (["--genome", "genome.fa.gz", "--mirna-gff", "hsa.gff3.gz"], "outside its chromosome"),
        (["--genome", "miND_spikeins_core.fa.gz", "--gtf", "gene_annotations.gtf.gz"], "check their names"),
        (["--genome", "genome.fa.gz", "--gtf", "mature.fa.gz"], "line 1: expected nine"),
        (["--spike-ins", "hsa.gff3.gz"], "holds no spike-in"),
        (["--species", "human", "--offline"], "--offline is set"),
    ],
)
def test_a_mistake_is_explained_and_leaves_nothing(annotation, tmp_path, capsys, monkeypatch, arguments, message):
    monkeypatch.chdir(annotation)
    assert message in refusal(capsys, tmp_path / "reference", *arguments)


@given(st.data())
def test_a_damaged_annotation_builds_or_is_refused_in_a_sentence(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("damaged")
    texts = {
        "--gtf": '1\t.\texon\t2\t20\t.\t-\t.\tgene_id "g"; transcript_id "t"; gene_type "snRNA";\n',
        "--mirna-gff": "chr1\t.\tmiRNA\t2\t20\t.\t+\t.\tID=m;Name=m\n",
        "--transcripts": f">t|g|-|-|n|n|25|lncRNA|\n{SEQUENCE}\n",
        "--spike-ins": f"name,sequence\ns,{SEQUENCE}\n",
    }
    flag = data.draw(st.sampled_from(list(texts)))
    for _ in range(2):
        at = data.draw(st.integers(0, len(texts[flag])))
        inserted = data.draw(st.text('\t\n ";=|>,09-', max_size=2))
        texts[flag] = texts[flag][:at] + inserted + texts[flag][at + data.draw(st.integers(0, 3)) :]
    arguments = [part for flag, text in texts.items() for part in (flag, write(folder / flag[2:], text))]
    try:
        built = build(folder / "out", "--genome", write(folder / "genome", f">1\n{SEQUENCE}\n"), *arguments)
    except SystemExit:
        assert not (folder / "out").exists()
    else:
        assert all(
            header.strip() and set(bases) <= set("ACGTN") for found in built.values() for header, bases in found.items()
        )


def test_an_existing_folder_is_never_replaced(tmp_path, capsys):
    own = write(tmp_path / "piRNA.fa", f">p\n{SEQUENCE}\n")
    with pytest.raises(SystemExit):
        build(tmp_path, "--pirna", own)
    assert "already exists" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [own]
