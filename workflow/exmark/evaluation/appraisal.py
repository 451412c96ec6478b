"""One model's verdict from its held-out scores and its validation cohorts, and the model locked with that verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from exmark.cohort.outcomes.base import Z_95
from exmark.cohort.tables.writing import plain
from exmark.errors import UserError
from exmark.evaluation.concordance import TRAINING_OVERLAP
from exmark.evaluation.confounding import Variable, marker_flags, variables_of
from exmark.evaluation.effects import marker_effects
from exmark.evaluation.figures import Adjusted, Confounding, Permutation, Rival
from exmark.evaluation.held_out import HeldOut, left_out_batches, left_out_cohorts
from exmark.evaluation.nested import CLINICAL_ALONE, MARKERS_ALONE, NAMED, PANEL, SIGNATURE, Experiment
from exmark.evaluation.permutation import p_value
from exmark.evaluation.validation import Validation, validate
from exmark.evaluation.verdict import Evidence, Judgement, judge
from exmark.model.locked import Claim, LockedModel, leading_markers, lock
from exmark.model.pipeline import Fitted
from exmark.model.scoring import score_samples
from exmark.model.settings import ScoringSettings
from exmark.words import counted

# What `Experiment.run` gave, by the kind of work.
Fits = Mapping[str, Sequence[Any]]


@dataclass(frozen=True)
class Appraisal:
    """`model` names one of the experiment's models, and `fitted` is that model as fitted on all samples."""

    experiment: Experiment
    fits: Fits
    model: str
    fitted: Fitted

    @cached_property
    def nested(self) -> HeldOut:
        return self._held_out("folds", self.model)

    @cached_property
    def variables(self) -> tuple[list[Variable], list[str]]:
        """A column that the model holds is no confounder of it."""
        settings = self.experiment.settings
        return variables_of(
            self.experiment.study, [name for name in settings.covariates if name not in settings.adjust]
        )

    @cached_property
    def logs(self) -> pd.DataFrame:
        """The markers before any batch is removed."""
        return self.fitted.pipeline.through("log").transform(self.experiment.study.counts)[leading_markers(self.fitted)]

    @cached_property
    def flags(self) -> dict[str, list[str]]:
        return {} if self.model == SIGNATURE else marker_flags(self.logs, self.variables[0], self.experiment.study)

    @cached_property
    def effects(self) -> pd.DataFrame:
        effects = marker_effects(self.experiment.study, self.logs)
        return effects.assign(cohort=effects["cohort"].replace("", "training"))

    @cached_property
    def validations(self) -> dict[str, Validation | UserError]:
        """For each validation cohort, the result or why there is none."""
        found: dict[str, Validation | UserError] = {}
        for title, cohort in self.experiment.reserved.items() if self.fitted.panel else ():
            model, settings = LockedModel.of(self._locked), self.experiment.settings
            try:
                prediction = score_samples(model, cohort, ScoringSettings())
                found[title] = validate(model, prediction, cohort, settings.subgroups, settings.evaluation.use)
            except UserError as error:
                found[title] = error if len(cohort.samples) else UserError("Every library of it is a training library.")
        return found

    @cached_property
    def evidence(self) -> Evidence:
        study, nested, null = self.experiment.study, self.nested.pairs.estimate(), list(self.fits["permutations"])
        assert nested
        # Clinical columns must not hide a confounder of the markers.
        own = MARKERS_ALONE if self.model == PANEL and self.experiment.settings.adjust else self.model
        findings = self._furthest(own).findings(self.variables[0], self.flags)
        return Evidence(
            nested,
            Confounding(findings, self.variables[1], study.batch_table(), False),
            left_out_batches(study, self._held_out("batches", self.model).folds),
            left_out_cohorts(self._held_out("cohorts", self.model)),
            {title: one.figures for title, one in self.validations.items() if isinstance(one, Validation)},
            Permutation(len(null), p_value(nested.auc, null), null) if null and self.model == PANEL else None,
            self._adjusted() if self.experiment.settings.adjust and self.model != SIGNATURE else None,
        )

    @cached_property
    def judgement(self) -> Judgement:
        size = len(self.fitted.panel)
        subjects = {PANEL: "", SIGNATURE: f"A signature of {counted(size, 'feature')}"}
        subject = subjects.get(self.model, f"The panel {self.model.removeprefix(NAMED)!r}")
        return judge(self.experiment.study.outcome, size, self.evidence, subject)

    @property
    def locked(self) -> dict[str, Any]:
        """The content of its file."""
        return self._locked | {
            "performance": plain(asdict(self._claim(self.judgement.verdict, self.judgement.summary)))
        }

    def as_rival_of(self, panel: "Appraisal") -> Rival:
        return Rival(
            **vars(panel.nested.compared(self.nested)),
            **self.judgement._asdict(),
            features=len(self.fitted.panel),
            confounding=self.evidence.confounding,
            leave_one_batch_out=self.evidence.batches,
            leave_one_cohort_out=self.evidence.cohorts,
            validation=dict(self.evidence.validation),
        )

    @cached_property
    def _locked(self) -> dict[str, Any]:
        """Before the verdict, which waits for what this does in the validation cohorts."""
        experiment = self.experiment
        threshold = self.nested.threshold(experiment.settings.evaluation.specificity)
        value = threshold.value if threshold else None
        content = lock(
            experiment.name, experiment.contrast, self._claim("supported", ""), experiment.study, self.fitted, value
        )
        return content | ({"effects": plain(self.effects.to_dict("records"))} if content["markers"] else {})

    def _claim(self, verdict: str, summary: str) -> Claim:
        nested = self.nested.pairs.estimate()
        assert nested
        return Claim(verdict, summary, self.experiment.study.sizes(), nested.auc, nested.interval)

    def _held_out(self, work: str, model: str) -> HeldOut:
        return HeldOut(self.experiment.study, self.fits[work]).by(model)

    def _furthest(self, model: str) -> HeldOut:
        return self._held_out("cohorts" if self.fits["cohorts"] else "folds", model)

    def _adjusted(self) -> Adjusted:
        """Whether the markers add is asked of their held-out score, beside the clinical columns."""
        columns, own = list(self.experiment.settings.adjust), MARKERS_ALONE if self.model == PANEL else self.model
        ratio = self._furthest(own).adjusted_ratio(columns)
        clinical = self.nested.compared(self._held_out("folds", CLINICAL_ALONE))
        markers = self.nested.compared(self._held_out("folds", own))
        adds = clinical.difference_interval[1] < 0
        if self.model == PANEL and ratio:
            adds = ratio.z > Z_95 * TRAINING_OVERLAP**0.5
        return Adjusted(columns, clinical, markers, ratio, bool(adds))
