"""The checks of the config's assay, once it is clear that the inputs are not another's."""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from exmark.assays.long_rna.reference.manifest import TABLES
from exmark.assays.microbes import checks as microbes
from exmark.cohort.tables.sheet import Sheet
from exmark.errors import UserError

if TYPE_CHECKING:
    from exmark.config.schema import Config


def problems(config: "Config", sheet: Sheet) -> Iterator[str]:
    if not config.reference:
        return
    if config.assay != "long_rna" and (config.reference / TABLES).is_file():
        yield f"{config.reference} is a long RNA reference; set `assay: long_rna`."
        return
    yield from microbes.problems(config, sheet)
    for module in config.assay_parts.checks:
        try:
            yield from import_module(module).problems(config, sheet)
        except UserError as error:
            yield str(error)
