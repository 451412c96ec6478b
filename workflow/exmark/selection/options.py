"""An estimator's options are checked against their annotations, which the config's schema shares."""

from functools import cache
from typing import Annotated, Any, get_type_hints

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError

Count = Annotated[int, Field(ge=1)]
LeaveOut = Annotated[float, Field(gt=0, le=0.5)]
Recurrence = Annotated[float, Field(ge=0, lt=1)]
Correlation = Annotated[float, Field(gt=0, le=1)]
Rate = Annotated[float, Field(gt=0, lt=1)]


def check_options(estimator: Any) -> None:
    for name, value in estimator.get_params(deep=False).items():
        try:
            _adapter(estimator.__class__, name).validate_python(value.tolist() if hasattr(value, "tolist") else value)
        except ValidationError as error:
            # Of the forms that an option may take, the one that the value comes nearest to explains best.
            nearest = min(error.errors(), key=lambda found: found["type"].endswith(("_type", "_of", "literal_error")))
            raise ValueError(f"{name!r} cannot be {value!r}. {nearest['msg']}.") from None


@cache
def _adapter(owner: type, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(get_type_hints(owner, include_extras=True).get(name, Any), config=ConfigDict(strict=True))
