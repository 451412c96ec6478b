"""Indexes are built once, kept under the checksum of their sources, and shared between cohorts."""

import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

from exmark.assays.small_rna.reference.index import FORMAT, Index
from exmark.checksums import sha256
from exmark.errors import UserError, is_full_disk
from exmark.source_hash import code_hash

logger = logging.getLogger(__name__)


def cache_folder(chosen: str | None, own: str) -> Path:
    """The user's choice, else the user's cache, else the cohort's `own` folder when the cache is read-only."""
    if chosen:
        return Path(chosen).absolute()
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "exmark"
    return usual.absolute() if is_writable(usual) else Path(own).absolute()


def is_writable(folder: Path) -> bool:
    existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    return existing.is_dir() and os.access(existing, os.W_OK)


def content_key(files: Mapping[str, Path]) -> str:
    digest = hashlib.sha256()
    for name, path in sorted(files.items()):
        digest.update(f"{name}\t{sha256(path)}\n".encode())
    return digest.hexdigest()[:24]


def build_once(folder: Path, build: Callable[[Path], None]) -> None:
    """The folder appears whole or not at all. Of two cohorts that build it at once, the slower drops its copy."""
    if folder.is_dir():
        return
    if not is_writable(folder):
        raise UserError(f"The index cannot be written to {folder.parent}; set mapping.index_folder to another folder.")
    draft = folder.with_name(f".partial-{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        build(draft)
        draft.rename(folder)
    except OSError as error:
        if is_full_disk(error):
            advice = "Free some space, or set mapping.index_folder to another folder."
            raise UserError(f"There is no room left for the index in {folder.parent}. {advice}") from None
        if not folder.is_dir():
            raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _folder_name(files: Mapping[str, Path]) -> str:
    """The code that reads and lays out the records is a source too, so an upgrade never reuses an outdated index."""
    return f"index-v{FORMAT}-{content_key(files)}-{code_hash(Path(__file__).with_name('index_build.py'))}"


def _build(files: Mapping[str, Path], folder: Path) -> None:
    from exmark.assays.small_rna.reference.index_build import build_index  # Spares every other job the import of numba.

    logger.info("Indexing the reference into %s; later cohorts will reuse it.", folder)
    build_once(folder, lambda draft: build_index(files).save(draft))


def prepare_index(files: Mapping[str, Path], cache: Path, pointer: Path) -> None:
    """Write where the index is into `pointer`."""
    folder = cache / _folder_name(files)
    if not folder.is_dir():
        _build(files, folder)
    pointer.write_text(json.dumps({"folder": str(folder), "files": {name: str(path) for name, path in files.items()}}))


def open_index(pointer: Path) -> Index:
    """A cache may be emptied at any time, or be another disk on another node, so a missing index is built again."""
    about = json.loads(pointer.read_bytes())
    folder = Path(about["folder"])
    if not folder.is_dir():
        files = {name: Path(path) for name, path in about["files"].items()}
        if _folder_name(files) != folder.name:
            raise UserError("The reference or exmark changed during the run; run again.")
        _build(files, folder)
    return Index.load(folder)
