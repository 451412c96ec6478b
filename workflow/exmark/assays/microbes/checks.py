"""Whether the Kraken 2 database and the blanks exist."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from exmark.assays.microbes.settings import DATABASE_FILES
from exmark.cohort.tables.names import with_nearest
from exmark.cohort.tables.sheet import Sheet

if TYPE_CHECKING:
    from exmark.config.schema import Config


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    if not (settings := config.microbes):
        return
    if missing := [name for name in DATABASE_FILES if not (settings.database / name).is_file()]:
        yield f"microbes.database: {settings.database} is not a Kraken 2 database, since it lacks {missing[0]}."
    if unknown := sorted(set(settings.blanks) - set(sheet.names)):
        yield f"microbes.blanks names {with_nearest(unknown, sheet.names)}, which {sheet.path} does not list."
