"""Writing files so that they appear whole or not at all."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def draft_of(path: Path) -> Path:
    # The suffix is kept, since some libraries choose the format by it.
    return path.with_name(f".partial.{path.name}")


@contextmanager
def staged(targets: Mapping[str, Path]) -> Iterator[dict[str, Path]]:
    """Paths to write to, which replace the targets only when the block succeeds."""
    drafts = {key: draft_of(path) for key, path in targets.items()}
    try:
        for draft in drafts.values():
            draft.parent.mkdir(parents=True, exist_ok=True)
            remove(draft)
        yield drafts
        for key, draft in drafts.items():
            if draft.is_dir():
                remove(targets[key])
            draft.replace(targets[key])
    finally:
        for draft in drafts.values():
            remove(draft)
