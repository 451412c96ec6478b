"""An estimator's options are checked against their annotations, which the config's schema shares."""

from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

Count = Annotated[int, Field(ge=1)]
LeaveOut = Annotated[float, Field(gt=0, le=0.5)]
Recurrence = Annotated[float, Field(ge=0, lt=1)]
Correlation = Annotated[float, Field(gt=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]


def check_options(estimator: Any, *, strict: bool = True) -> dict[str, Any]:
    """Its options as their types. Unless `strict`, "3" may stand for 3, and one name for a list of names."""
    checked = {}
    for name, value in estimator.get_params(deep=False).items():
        plain = value.tolist() if hasattr(value, "tolist") else value
        try:
            checked[name] = _adapter(estimator.__class__, name, strict).validate_python(plain)
        except ValidationError as error:
            # Of the forms that an option may take, the one that the value comes nearest to explains best.
            nearest = min(error.errors(), key=lambda found: found["type"].endswith(("_type", "_of", "literal_error")))
            raise ValueError(f"{name!r} cannot be {value!r}. {nearest['msg'].removeprefix('Value error, ')}.") from None
    return checked


@cache
def _adapter(owner: Any, name: str, strict: bool) -> TypeAdapter[Any]:
    hints = get_type_hints(owner, include_extras=True)
    hint = hints.get(name) or get_type_hints(owner.__init__, include_extras=True).get(name, Any)
    return TypeAdapter(hint, config=ConfigDict(strict=strict))
