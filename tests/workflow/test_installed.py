import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]


def run(folder, *command):
    result = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout[-4000:]
    return result.stdout


def test_a_wheel_holds_the_whole_workflow(tmp_path, matrix_config):
    run(ROOT, sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path)
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    python = environment / "bin" / "python"
    run(tmp_path, sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", *tmp_path.glob("*.whl"))
    # The libraries are borrowed. The checkout is not: a folder added this way has its own .pth files ignored.
    (next(environment.glob("lib/*/site-packages")) / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    exmark = environment / "bin" / "exmark"
    assert run(tmp_path, python, "-c", "import exmark; print(exmark.__file__)").startswith(str(environment))

    assert "simulate_example" in run(tmp_path, exmark, "run", "--dry-run", "--profile", "local")
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(matrix_config))
    assert "No problems" in run(tmp_path, exmark, "check")
    run(tmp_path, exmark, "run", "--cores", "1")
    assert json.loads((tmp_path / "results/cancer/performance.json").read_text())["verdict"] == "supported"
    assert "Supported" in (tmp_path / "results/report.html").read_text()


def test_another_snakefile_imports_the_workflow_as_a_module(tmp_path, matrix_config):
    (tmp_path / "outer.yaml").write_text(yaml.safe_dump({"exmark": matrix_config, "theirs": 1}))
    (tmp_path / "Snakefile").write_text(
        f"module exmark:\n    snakefile: {str(ROOT / 'Snakefile')!r}\n    config: config['exmark']\n"
        "use rule * from exmark as exmark_*\n"
    )
    run(tmp_path, sys.executable, "-m", "snakemake", "exmark_matrices", "--cores", "1", "--configfile", "outer.yaml")
    assert (tmp_path / "results/qc/samples.tsv").read_text().count("\n") == 25
