"""All that is learnt across samples. Counting needs nothing else, so a locked model can count a new library."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from exmark.assays.small_rna.settings import GENOME_KEYS, MATCHING_KEYS, MappingSettings
from exmark.errors import UserError

FORMAT = 1
MOST_MEMBERS_NAMED = 20


class Feature(NamedTuple):
    """`places` holds `[record]` for a transcript and `[record, start, end]` for a peak, by the record's number."""

    name: str
    rna_class: str
    kind: str
    gene: str = ""
    record: str = ""
    start: int | None = None
    end: int | None = None
    strand: str = ""
    sequence: str = ""
    loci: int | None = None
    members: str = ""
    fragment_type: str = ""
    places: Iterable[list[int]] = ()


def member_list(names: Iterable[str]) -> str:
    listed = list(dict.fromkeys(names))
    unnamed = len(listed) - MOST_MEMBERS_NAMED
    return ",".join(listed[:MOST_MEMBERS_NAMED]) + (f",and {unnamed} more" if unnamed > 0 else "")


@dataclass(frozen=True)
class Definition:
    reference_checksum: str
    genome_checksum: str | None
    order: list[str]
    mapping: dict[str, Any]
    counting: dict[str, Any]
    peaks: dict[str, Any]
    feature_columns: dict[str, list[Any]]
    format: int = FORMAT

    @cached_property
    def features(self) -> list[Feature]:
        return [*map(Feature, *(self.feature_columns[name] for name in Feature._fields))]

    def save(self, path: Path) -> None:
        path.write_text(json.dumps({name: getattr(self, name) for name in self.__dataclass_fields__}))

    @classmethod
    def load(cls, path: Path) -> Self:
        saved = json.loads(path.read_bytes())
        if saved.get("format") != FORMAT:
            raise UserError(f"The features are stored in format {saved.get('format')}; this exmark reads {FORMAT}.")
        return cls(**saved)

    def require(self, reference_checksum: str, genome_checksum: str | None) -> None:
        if reference_checksum != self.reference_checksum:
            raise UserError(
                f"The model was trained on another reference (checksum {self.reference_checksum[:12]}, not "
                f"{reference_checksum[:12]}); set 'reference' to the folder used in training."
            )
        if genome_checksum != self.genome_checksum:
            trained = "with another genome" if self.genome_checksum else "without a genome"
            trained = trained if genome_checksum else "with a genome"
            raise UserError(f"The model was trained {trained}; set mapping.genome as it was in training.")


def matching_settings(configured: dict[str, Any], frozen: list[str]) -> MappingSettings:
    """When features are frozen, reads are matched as they were in training, whatever the config says."""
    if not frozen:
        return MappingSettings(**configured)
    trained = Definition.load(Path(frozen[0])).mapping
    return MappingSettings(**{key: trained[key] for key in MATCHING_KEYS | GENOME_KEYS})
