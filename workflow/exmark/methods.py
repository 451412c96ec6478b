"""The methods that a config can name. A new method is one file and one line here.

Entries are text so that reading a config imports none of them.
"""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from exmark.errors import UserError, nearest_hint

NORMALIZERS: dict[str, str] = {
    "tmm": "exmark.preprocessing.size_factors:Tmm",
    "rle": "exmark.preprocessing.size_factors:Rle",
    "upper_quartile": "exmark.preprocessing.size_factors:UpperQuartile",
    "cpm": "exmark.preprocessing.cpm:Cpm",
    "cpm_top": "exmark.preprocessing.cpm:CpmTop",
    "cpm_without": "exmark.preprocessing.cpm:CpmWithout",
    "reference": "exmark.preprocessing.references:ReferenceNormalizer",
    "scnorm": "exmark.preprocessing.scnorm:ScNorm",
    "none": "exmark.preprocessing.base:Unchanged",
}

BATCH_REMOVERS: dict[str, str] = {
    "none": "exmark.preprocessing.batch:BatchRemover",
    "combat": "exmark.preprocessing.combat:ComBat",
    "limma": "exmark.preprocessing.limma:LinearBatchRemover",
    "ruvs": "exmark.preprocessing.ruv:RuvS",
    "ruvg": "exmark.preprocessing.ruv:RuvG",
}

SELECTORS: dict[str, str] = {
    "distilled": "exmark.selection.methods.distilled:Distilled",
    "logistic": "exmark.selection.methods.ridge:Logistic",
    "linear_svm": "exmark.selection.methods.ridge:LinearSvm",
    "lasso": "exmark.selection.methods.sparse:Lasso",
    "elastic_net": "exmark.selection.methods.sparse:ElasticNet",
    "random_forest": "exmark.selection.methods.forest:RandomForest",
    "ttest": "exmark.selection.methods.fisher:Fisher",  # t², F and the Fisher score order features alike
    "wilcoxon": "exmark.selection.methods.wilcoxon:Wilcoxon",
    "arom": "exmark.selection.methods.arom:Arom",
    "max_min": "exmark.selection.methods.max_min:MaxMin",
    "clustering": "exmark.selection.methods.max_min:Clustering",
    "combined_rank": "exmark.selection.methods.max_min:CombinedRank",
    "chi_square": "exmark.selection.methods.chi_square:ChiSquare",
    "laplacian": "exmark.selection.methods.laplacian:Laplacian",
    "fisher": "exmark.selection.methods.fisher:Fisher",
    "sis": "exmark.selection.methods.fisher:SureScreening",
    "spike_slab": "exmark.selection.methods.spike_slab:SpikeSlab",
    "gaussian_prior": "exmark.selection.methods.spike_slab:GaussianPrior",
    "mrmr": "exmark.selection.methods.mrmr:Mrmr",
    "relief": "exmark.selection.methods.relief:Relief",
    "relieff": "exmark.selection.methods.relief:ReliefF",
    "rrelieff": "exmark.selection.methods.relief:RReliefF",
    "surf": "exmark.selection.methods.relief:Surf",
    "multisurf": "exmark.selection.methods.relief:MultiSurf",
}


def method_class(table: Mapping[str, str], name: str) -> Any:
    if name not in table:
        raise UserError(f"There is no method {name!r}; choose from {', '.join(table)}.{nearest_hint(name, table)}")
    return resolve_name(table[name])


def build(table: Mapping[str, str], name: str, /, **options: Any) -> Any:
    """The named estimator, with its options checked by name."""
    estimator = method_class(table, name)()
    known = estimator.get_params(deep=False)
    for option in options.keys() - known.keys():
        raise UserError(
            f"Method {name!r} has no option {option!r}; it takes {', '.join(known) or 'none'}."
            f"{nearest_hint(option, known)}"
        )
    return estimator.set_params(**options)
