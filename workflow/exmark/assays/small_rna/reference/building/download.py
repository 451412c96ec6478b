"""Getting every source onto the disk. A finished download is kept, so a second try starts where the first failed."""

import hashlib
import logging
import re
import shutil
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from exmark import __version__
from exmark.assays.small_rna.reference.building.sources import Source
from exmark.errors import UserError
from exmark.staging import staged

TIMEOUT_SECONDS = 60

logger = logging.getLogger(__name__)


def is_address(location: str) -> bool:
    return re.match("(https?|ftp)://", location, re.IGNORECASE) is not None


def shown(location: str) -> str:
    """The location without a password, for messages and the manifest."""
    return re.sub(r"(?<=://)[^/@]*@", "", location)


def _kept_as(source: Source) -> str:
    # Two addresses may end in the same name.
    ending = re.sub(r"[^\w.-]", "_", urlsplit(source.location).path.rpartition("/")[2])[-80:]
    return source.file_name or f"{hashlib.sha256(source.location.encode()).hexdigest()[:8]}-{ending}"


def _download(address: str, target: Path) -> None:
    logger.info(f"Downloading {shown(address)}")
    request = Request(address, headers={"User-Agent": f"exmark/{__version__}"})
    with staged({"file": target}) as draft, urlopen(request, timeout=TIMEOUT_SECONDS) as response:
        start = response.read(1024)
        if not start.strip() or start.lstrip().startswith((b"<", b"{", b"Error")):
            raise ValueError("the server sent a web page or nothing in place of the file")
        with draft["file"].open("wb") as file:
            file.write(start)
            shutil.copyfileobj(response, file)
            if file.tell() < int(response.headers.get("Content-Length", 0)):
                raise ValueError("the connection closed before the end of the file")


def fetch(sources: Sequence[Source], downloads: Path, offline: bool) -> list[Path]:
    """Each source's file. Every failure is named at once."""
    local = [Path(source.location) for source in sources if not is_address(source.location)]
    if missing := [f"There is no file {path}; check the path." for path in local if not path.is_file()]:
        raise UserError("\n".join(missing))
    paths, failures = [], []
    for source in sources:
        path = downloads / _kept_as(source) if is_address(source.location) else Path(source.location)
        paths.append(path)
        if path.is_file():
            continue
        try:
            if offline:
                raise ValueError("--offline is set")
            _download(source.location, path)
        except (OSError, HTTPException, ValueError) as error:
            leave_out = f", or pass --without {source.part}" if source.file_name else ""
            failures.append(
                f"{shown(source.location)} was not downloaded ({error}). Save it as {path} yourself{leave_out}."
            )
    if failures:
        raise UserError("\n".join(failures))
    return paths
