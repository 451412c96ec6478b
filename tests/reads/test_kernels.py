import subprocess
import sys

PROGRAM = """
import sys
import numpy as np
from exmark.kernels import kernel

@kernel
def doubled(values):
    return 2 * values

print(doubled(np.arange(3)), "numba.np.linalg" in sys.modules)
"""


def test_a_cached_kernel_runs_without_loading_the_compiler(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    printed = [subprocess.check_output([sys.executable, tmp_path / "program.py"], text=True) for _ in range(2)]
    assert printed == ["[0 2 4] True\n", "[0 2 4] False\n"]
