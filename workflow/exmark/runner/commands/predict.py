"""Score a count matrix with a locked model. With labels in --samples, also write an external validation report."""

import argparse
from pathlib import Path

from exmark.cohort.tables.settings import SheetColumns
from exmark.cohort.tables.sheet import read_sheet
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
    content = read_model(args.model)
    sheet = read_sheet(args.samples, SheetColumns(**dict(args.column))) if args.samples else None

    from exmark.cohort.sources import read_cohort
    from exmark.model.locked import LockedModel
    from exmark.model.settings import ScoringSettings
    from exmark.prediction import predict, prediction_files, write_prediction
    from exmark.qc.samples import assessed
    from exmark.qc.settings import QcSettings

    if args.out.exists() and not args.out.is_file():
        raise UserError(f"--out {args.out} is not a plain file; name the table to write.")
    written = {path.resolve() for path in prediction_files(args.out).values()}
    for path in (args.model, args.counts, args.samples):
        if path and path.resolve() in written:
            raise UserError(f"--out {args.out} would overwrite the input {path}; choose another name.")
    model = LockedModel.of(content, args.model)
    cohort = read_cohort(args.counts, sheet, model.values, features=tuple(model.features.index))
    settings = ScoringSettings(batches=args.batches, absent_is_zero=args.absent_is_zero)
    scores = predict(model, assessed(cohort, QcSettings()), settings)
    with writing_beside(args.out) as out:
        write_prediction(out, scores)
    if scores.refusal:
        raise UserError(scores.refusal)
