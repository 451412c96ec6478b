"""The sample sheet of an earlier cohort, which a selector may learn from."""

from exmark.config.evaluation import Contrast
from exmark.config.selection import PriorCohort
from exmark.config.tables import SheetColumns
from exmark.errors import UserError
from exmark.evaluation.design import Design
from exmark.tables.sheet import Sheet, read_sheet


def earlier_sheet(source: PriorCohort, columns: SheetColumns) -> Sheet:
    """It may have this cohort's headings or the usual ones."""
    try:
        return read_sheet(source.samples, columns)
    except UserError:
        return read_sheet(source.samples)


def earlier_design(source: PriorCohort, sheet: Sheet) -> Design:
    return Design.of(Contrast(case=source.case, control=source.control), sheet.samples)
