"""Where the Snakefile, its rules, environments and profiles are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel bundles them inside the package; a checkout keeps them above it.
WORKFLOW_FOLDER = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent.parent
