"""The main tables as one workbook."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd
import xlsxwriter

LONGEST_TITLE = 31
# Anything else would make the same results give other bytes.
CREATED = pd.Timestamp("2000-01-01").to_pydatetime()


def write_workbook(path: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    """Names are stored as text, so `MARCH1`, `007` and `=A1` stay as they are. The first sheet lists the others."""
    options = {"strings_to_formulas": False, "strings_to_urls": False, "nan_inf_to_errors": True}
    titles = [
        f"{at} {re.sub(r'[^A-Za-z0-9]+', ' ', name.removesuffix('.tsv'))}"[:LONGEST_TITLE]
        for at, name in enumerate(tables, 1)
    ]
    contents = pd.DataFrame({"sheet": titles, "file": list(tables)})
    with xlsxwriter.Workbook(path, options) as book:
        book.set_properties({"created": CREATED})
        bold, text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for title, table in zip(["Contents", *titles], [contents, *tables.values()], strict=True):
            sheet = book.add_worksheet(title)
            sheet.freeze_panes(1, 0)
            for at, (heading, column) in enumerate(table.items()):
                sheet.write_string(0, at, str(heading), bold)
                style = None if pd.api.types.is_numeric_dtype(column) else text
                sheet.write_column(1, at, column.astype(object).where(column.notna(), None).tolist(), style)
            sheet.autofit()
