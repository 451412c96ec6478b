"""Finding the features that a user names in the config."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from exmark.errors import UserError, nearest_hint

# Added to the library or carried in by reagents, so never candidates for a panel.
FOREIGN_CLASSES = ("spikein", "univec")


def features_named(names: Sequence[str], features: Iterable[str], purpose: str) -> list[str]:
    """Each name is a whole feature ID or one `|`-separated field of IDs. Another letter case is the last resort."""
    if not names:
        return []
    whole, by_field, by_folded = {}, defaultdict(list), defaultdict(list)
    for feature in features:
        whole[feature] = [feature]
        for field in dict.fromkeys([feature, *feature.split("|")]):
            by_field[field].append(feature)
            by_folded[field.casefold()].append(feature)
    found = {name: whole.get(name) or by_field.get(name) or by_folded[name.casefold()] for name in names}
    if absent := [name for name in names if not found[name]]:
        raise UserError(
            f"The matrix lacks the {purpose} {', '.join(map(repr, absent))}.{nearest_hint(absent[0], by_field)}"
        )
    return list(dict.fromkeys(feature for matches in found.values() for feature in matches))


def features_of_classes(classes: Iterable[str], feature_classes: Mapping[str, str]) -> list[str]:
    wanted = {name.casefold() for name in classes}
    return [feature for feature, name in feature_classes.items() if name.casefold() in wanted]


def features_chosen(
    names: Sequence[str], classes: Sequence[str], feature_classes: Mapping[str, str], purpose: str
) -> list[str]:
    """The named features and the members of the named classes. Classes that match nothing at all are an error."""
    members = features_of_classes(classes, feature_classes)
    if classes and not members:
        present = ", ".join(sorted(set(feature_classes.values()) - {""})) or "none that its feature names show"
        raise UserError(f"The matrix has no {purpose} of class {' or '.join(classes)}; its classes are {present}.")
    return list(dict.fromkeys([*features_named(names, feature_classes, purpose), *members]))
