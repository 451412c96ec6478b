"""Score a count matrix with a locked model. With labels in --samples, also write an external validation report."""

import argparse
from pathlib import Path

from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet import Sample, read_sheet
from exmark.errors import UserError
from exmark.model.file import read_model
from exmark.runner.record import writing_beside


def _role_and_heading(given: str) -> tuple[str, str]:
    role, _, heading = given.partition("=")
    if role not in SheetColumns.model_fields or not heading:
        raise argparse.ArgumentTypeError(f"give ROLE=HEADING, with a role from {', '.join(SheetColumns.model_fields)}")
    return role, heading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="model.json from a contrast's folder")
    parser.add_argument("--counts", type=Path, required=True, help="raw counts, made as the training cohort's were")
    parser.add_argument("--out", type=Path, required=True, help="the table to write: sample, score, call")
    parser.add_argument("--samples", type=Path, help="a sample sheet: which samples to score, their groups and batches")
    parser.add_argument(
        "--column",
        type=_role_and_heading,
        action="append",
        default=[],
        metavar="ROLE=HEADING",
        help="the sheet's heading for sample, group, batch, subject or kit, as in group=Status; may be repeated",
    )
    parser.add_argument(
        "--batches",
        choices=["new", "known", "adapt"],
        default="new",
        help="new (default): each sample is scored by itself; known: batches named as in training are those batches; "
        "adapt: learn each batch's shift from its own samples",
    )
    parser.add_argument("--absent-is-zero", action="store_true", help="a feature that the matrix lacks has no reads")


def run(args: argparse.Namespace) -> None:
    # These fail at once, before the slow imports.
    if args.out.exists() and not args.out.is_file():
        raise UserError(f"--out {args.out} is not a plain file; name the table to write.")
    content = read_model(args.model)
    sheet = read_sheet(args.samples, SheetColumns(**dict(args.column))) if args.samples else None

    from exmark.cohort.tables.matrix import read_matrix
    from exmark.model.locked import LockedModel
    from exmark.runner.prediction import prediction_files, write_prediction

    written = {path.resolve() for path in prediction_files(args.out).values()}
    for path in (args.model, args.counts, args.samples):
        if path and path.resolve() in written:
            raise UserError(f"--out {args.out} would overwrite the input {path}; choose another name.")
    model = LockedModel.of(content)
    counts = read_matrix(
        args.counts,
        sheet.names if sheet else None,
        values="counts" if model.takes_counts else "normalized",
        features=model.features,
        sample_columns=sheet.cells if sheet else (),
    ).values
    samples = sheet.samples if sheet else [Sample(name) for name in counts.index]
    with writing_beside(args.out) as out:
        write_prediction(out, model, counts, samples, batch_rule=args.batches, absent_is_zero=args.absent_is_zero)
