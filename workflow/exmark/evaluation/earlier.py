"""The sample sheet of an earlier cohort, which a selector may learn from."""

from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet import Sheet, read_sheet
from exmark.errors import UserError
from exmark.evaluation.design import Design
from exmark.evaluation.settings import Contrast
from exmark.selection.settings import PriorCohort


def earlier_sheet(source: PriorCohort, columns: SheetColumns) -> Sheet:
    """It may have this cohort's headings or the usual ones."""
    try:
        return read_sheet(source.samples, columns)
    except UserError:
        return read_sheet(source.samples)


def earlier_design(source: PriorCohort, sheet: Sheet) -> Design:
    return Design.of(Contrast(case=source.case, control=source.control), sheet.samples)
