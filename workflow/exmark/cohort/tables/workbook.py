"""Read an Excel workbook as lines of tab-separated text, so that one reader serves both."""

import datetime
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from exmark.errors import UserError

MAX_UNPACKED_BYTES = 300_000_000
MAX_CELLS = 10_000_000
LAST_ROW = 1_048_576


def read_worksheets(path: Path) -> dict[str, list[tuple[int, str]]]:
    """Each visible worksheet's numbered lines. Formulas give the values saved with them."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise _too_large(path)
        # openpyxl warns about styles and extensions, which are of no use here.
        with Path(path).open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            return {
                sheet.title: list(_lines(path, sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"
            }
    except UserError:
        raise
    except Exception as error:  # a damaged workbook fails in zipfile, the XML parser or openpyxl
        raise UserError(
            f"{path} is not a readable workbook ({error}); save it again as .xlsx, "
            "or name it .csv or .tsv if it is text."
        ) from None


def _too_large(path: Path) -> UserError:
    return UserError(
        f"{path} is past the limit for workbooks ({MAX_CELLS:,} cells a worksheet, "
        f"{MAX_UNPACKED_BYTES // 10**6} MB unpacked); save the table as 'CSV UTF-8'."
    )


def _lines(path: Path, sheet: Any) -> Iterator[tuple[int, str]]:
    sheet.reset_dimensions()  # many writers record a wrong size
    cells = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells += len(row)
        if cells > MAX_CELLS or number > LAST_ROW:
            raise _too_large(path)
        if line := "\t".join(map(_text, row)).rstrip("\t"):
            yield number, line


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        if value % 1:
            # Four decimals or more, so that 1.234 cannot be taken for a thousands separator.
            return repr(value) + "0" * (len(repr(value).partition(".")[2]) == 3)
        shown = cell.number_format  # `000` shows the ID 7 as 007
        return str(int(value)).zfill(len(shown) if set(shown) == {"0"} else 0)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    text = " ".join(str(value).replace("\t", " ").splitlines())
    return '"' + text.replace('"', '""') + '"' if '"' in text else text
