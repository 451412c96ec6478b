import subprocess
import sys

import pytest

PROGRAM = """
import sys
import numba
import numpy as np
from exmark.kernels import kernel

numba.__version__ = sys.argv[1] or numba.__version__

@kernel
def doubled(values):
    return 2 * values

print(doubled(np.arange(3)), "numba.np.linalg" in sys.modules)
"""


@pytest.mark.parametrize(("release", "loads_compiler"), [("", False), ("9.9.0", True)])
def test_a_cached_kernel_runs_without_the_compiler_on_a_tried_release(tmp_path, release, loads_compiler):
    (tmp_path / "program.py").write_text(PROGRAM)
    printed = [subprocess.check_output([sys.executable, tmp_path / "program.py", release], text=True) for _ in range(2)]
    assert printed == ["[0 2 4] True\n", f"[0 2 4] {loads_compiler}\n"]
