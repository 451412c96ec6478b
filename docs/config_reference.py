"""Prints docs/config.md from the schema: python docs/config_reference.py > docs/config.md"""

import json
from collections.abc import Iterator
from typing import get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from exmark.config.loading import sections_in
from exmark.config.schema import Config
from exmark.section import Method

INTRODUCTION = """\
# Config reference

<!-- Written by config_reference.py from the descriptions in each stage's settings. -->

A config needs `samples` with `reference` or `counts`, or else `cohorts`. Paths are read from the working directory.
`exmark check` lists every problem, such as an unknown key. A method is a name, or a name with options:

```yaml
normalization: {method: cpm_top, top: 20}
```"""


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default
    if isinstance(value, tuple) and len(value) == 1:
        value = value[0]
    value = value.method if isinstance(value, Method) else to_jsonable_python(value)
    return "" if value in (None, "", [], {}) else "`" + json.dumps(value).replace('"', "") + "`"


def _lines(section: type[BaseModel], place: str) -> Iterator[str]:
    """A section that is also at the top level is described there only."""
    yield f"\n## {f'`{place}`' if place else 'Top level'}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for key, field in section.model_fields.items():
        if field.description:
            meaning = field.description.replace("|", "\\|")
            yield f"| `{key}` | {_default(field)} | {meaning} |"
        elif place and key in Config.model_fields:
            yield f"| `{key}` |  | As [`{key}`](#{key}). |"
    for key, field in section.model_fields.items():
        name = f"{place}.{key}".lstrip(".") + (".<name>" if get_origin(field.annotation) is dict else "")
        for inner in sections_in(field.annotation):
            if inner is not Method and not (place and not field.description and key in Config.model_fields):
                yield from _lines(inner, name)


if __name__ == "__main__":
    print(INTRODUCTION, *_lines(Config, ""), sep="\n")
