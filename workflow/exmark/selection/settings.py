"""Resampled selection: who votes, how the votes become a panel, and the classifier refitted on it."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from exmark.methods import SELECTORS
from exmark.options import Correlation, LeaveOut, Recurrence
from exmark.section import HomePath, Labels, Method, OneOrMany, Section, one_of

DEFAULT_SELECTOR = "distilled"
DEFAULT_CLASSIFIER = "bounded"
DEFAULT_FDR = 0.1
DUPLICATE_CORRELATION = 0.95
LARGEST_PANEL = 200
TUNED_MODELS = ("logistic", "lasso", "elastic_net", "linear_svm", "random_forest")
# Selector parameters that the workflow fills in, and the key that sets each.
SET_ELSEWHERE = {"size": "selection.size", "random_state": "seed", "prior": "selection.prior.markers"}

Resampling = Literal["jackknife", "shuffle_split", "bootstrap"]


def applied_fdr(fdr: float | Literal["auto"] | None, selectors: list[str]) -> float | None:
    if fdr != "auto":
        return fdr
    return DEFAULT_FDR if selectors == [DEFAULT_SELECTOR] else None


class PriorCohort(Section):
    counts: HomePath = Field(description="The earlier cohort's count matrix. Features are matched by name.")
    samples: HomePath = Field(description="Its sample sheet.")
    case: Labels = Field(min_length=1, description="Its case group, or a list of groups to pool.")
    control: Labels = Field(min_length=1, description="Its control group, or a list of groups to pool.")


class PriorSettings(Section):
    markers: Labels = Field(
        (),
        description="Known markers for the `arom` selector to favour: feature names, or one `|`-separated field of "
        "them. They must come from other samples than this cohort's, or the AUC is inflated.",
    )
    cohorts: Annotated[tuple[PriorCohort, ...], OneOrMany] = Field(
        (), description="Earlier cohorts to transfer relevance from, for the `arom` or `spike_slab` selector."
    )


class SelectionSettings(Section):
    preset: Literal["exseek"] | None = Field(
        None,
        description="`exseek` is the published recipe: logistic regression selects and is refitted, and "
        "near-duplicates are not merged. Keys given beside it override it.",
    )
    selectors: Annotated[tuple[Method, ...], OneOrMany] = Field(
        (Method(method=DEFAULT_SELECTOR),),
        description=f"One selector, or a list whose votes count equally: {', '.join(f'`{n}`' for n in SELECTORS)}. "
        "Options go as `{method: logistic, eliminate: 0.5}`.",
    )
    size: int | Literal["auto"] = Field(
        10,
        description="The most markers in the panel; it holds fewer if fewer recur. `auto` takes the smallest panel "
        "within one standard error of the best, by cross-validation inside each training set.",
    )
    max_size: int = Field(
        20, ge=1, le=LARGEST_PANEL, description="The largest panel that `size: auto` and the AUC-by-size curve try."
    )
    resamples: int = Field(100, ge=1, le=10_000, description="More resamples steady the frequencies, and take longer.")
    resampling: Resampling = Field(
        "jackknife",
        description="`jackknife` leaves each subject out equally often, `shuffle_split` draws every resample afresh, "
        "and `bootstrap` draws with replacement, so that fewer features recur. All keep the class balance.",
    )
    leave_out: LeaveOut = Field(
        0.1, description="The share of subjects that a resample leaves out. More gives a stricter list."
    )
    recurrence: Recurrence = Field(
        0.5,
        description="A marker must be picked in more than this share of the resamples. "
        "Where the votes are split, the most voted for are listed, with a warning.",
    )
    duplicate_correlation: Correlation | None = Field(
        DUPLICATE_CORRELATION,
        description="Features this correlated, within classes too, are near-duplicates: only the best stands for "
        "the vote, and the rest are its stand-ins. `null` keeps them apart.",
    )
    upregulated_only: bool = Field(
        False,
        description="Consider only features that are higher in cases than in controls, or rise with the outcome.",
    )
    fdr: float | Literal["auto"] | None = Field(
        "auto",
        description="A marker much weaker than the best must differ with the outcome at this false discovery rate, so "
        f"that noise does not fill the list. `auto` is {DEFAULT_FDR} when `distilled` runs alone, and otherwise "
        "`null`, which is no test.",
    )
    classifier: Method = Field(
        Method(method=DEFAULT_CLASSIFIER),
        description="The model refitted on the panel. `bounded` is a strongly shrunk logistic regression on which "
        f"no single extreme value can decide a call. Others, tuned by cross-validation: {', '.join(TUNED_MODELS)}.",
    )
    decoys: bool = Field(
        True,
        description="Estimate the false discoveries in the list from shuffled copies of the features. It costs one "
        "more selection, and never changes the list.",
    )
    prior: PriorSettings = PriorSettings()

    @model_validator(mode="before")
    @classmethod
    def apply_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "selector" in given and "selectors" not in given:  # as RobustSelector spells it
            given = {"selectors" if key == "selector" else key: value for key, value in given.items()}
        if not isinstance(given.get("preset"), str):
            return given
        selector = given.get("selectors", "logistic")
        selector = selector[0] if isinstance(selector, list | tuple) and selector else selector
        name = selector.get("method") if isinstance(selector, dict) else getattr(selector, "method", selector)
        classifier = name if str(name).lower() in TUNED_MODELS else "logistic"
        recipe = {"selectors": "logistic", "classifier": classifier, "duplicate_correlation": None}
        return {**recipe, **given, "preset": given["preset"].lower()}

    @field_validator("size", mode="before")
    @classmethod
    def usable_size(cls, given: Any) -> Any:
        text = str(given).lower()
        if text != "auto" and not (text.isdecimal() and 1 <= int(text) <= LARGEST_PANEL):
            raise ValueError(f"give a whole number from 1 to {LARGEST_PANEL}, or 'auto'")
        return text if text == "auto" else int(text)

    @field_validator("fdr", mode="before")
    @classmethod
    def usable_rate(cls, given: Any) -> Any:
        if given is None or str(given).lower() == "auto":
            return given and "auto"
        if not isinstance(given, float) or not 0 < given < 1:
            raise ValueError("give a rate between 0 and 1, 'auto' or null")
        return given

    @field_validator("selectors")
    @classmethod
    def known_selectors(cls, given: tuple[Method, ...]) -> tuple[Method, ...]:
        if not given:
            raise ValueError("name at least one selector")
        return tuple(_known(method, list(SELECTORS)) for method in given)

    @field_validator("classifier")
    @classmethod
    def known_classifier(cls, given: Method) -> Method:
        known = _known(given, [DEFAULT_CLASSIFIER, *TUNED_MODELS])
        if known.method == DEFAULT_CLASSIFIER and known.options:
            raise ValueError(f"{DEFAULT_CLASSIFIER!r} takes no options")
        return known

    @property
    def usual_scaling(self) -> Literal["pareto", "zscore"]:
        """The default selector prefers features that vary more, which z-scores would hide from it."""
        return "pareto" if all(selector.method == DEFAULT_SELECTOR for selector in self.selectors) else "zscore"


def _known(given: Method, names: list[str]) -> Method:
    for option in given.options.keys() & SET_ELSEWHERE.keys():
        raise ValueError(f"{option!r} is not an option of a method; set {SET_ELSEWHERE[option]!r}")
    return given.model_copy(update={"method": one_of(given.method.lower(), names)})
