"""Whether the outside programs that the config asks for are installed."""

import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from exmark.config.schema import Config

R_PACKAGES = {"edger": ["edgeR"], "deseq2": ["DESeq2"], "limma": ["limma", "edgeR"], "combat_seq": ["sva"]}


def r_methods(config: Config) -> list[str]:
    return [name for name in (*config.differential, *config.export) if name in R_PACKAGES]


def missing_programs(config: Config) -> Iterator[str]:
    if config.reference and config.mapping.genome and not shutil.which("bowtie"):
        yield "mapping.genome needs bowtie; install it (Debian's package is 'bowtie'), or run with --sdm conda."
    if not config.predict and (wanted := r_methods(config)):
        yield from _r_problems(wanted)


def _r_problems(wanted: list[str]) -> Iterator[str]:
    packages = list(dict.fromkeys(package for name in wanted for package in R_PACKAGES[name]))
    needs: list[str] = []
    if not (has_r := shutil.which("R")):
        needs.append("R (Debian: r-base)")
    if not (has_rpy2 := find_spec("rpy2")):
        needs.append("rpy2 (pip install rpy2)")
    if has_r and has_rpy2:
        # In another process, because R cannot be unloaded and a mismatched rpy2 can crash.
        program = (
            "import sys; from rpy2.robjects import r; "
            "print('absent:', *(name for name in sys.argv[1:] if not r['system.file'](package=name)[0]))"
        )
        result = subprocess.run([sys.executable, "-c", program, *packages], capture_output=True, text=True)
        if result.returncode:
            needs.append("an rpy2 that can load this R (with R 4.2: pip install 'rpy2-rinterface<3.6.6')")
        packages = result.stdout.rpartition("absent:")[2].split() if not result.returncode else []
    needs += [f"the R package {package} (Debian: r-bioc-{package.lower()})" for package in packages]
    if needs:
        yield f"For {' and '.join(wanted)}, install {', '.join(needs)}; or run with --sdm conda."
