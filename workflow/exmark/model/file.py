"""Reading and writing model.json. Nothing here imports NumPy, so that a model can be checked quickly."""

import json
from pathlib import Path
from typing import Any

from exmark import __version__
from exmark.errors import UserError

FORMAT = "exmark model"
FORMAT_VERSION = 1


def write_model(path: Path, content: dict[str, Any]) -> None:
    """A key to a line: indenting would give each of some 100,000 numbers its own."""
    whole = {"format": FORMAT, "format_version": FORMAT_VERSION, "exmark_version": __version__, **content}
    lines = (f'"{key}": {json.dumps(value, allow_nan=False)}' for key, value in whole.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def read_model(path: Path) -> dict[str, Any]:
    """The content of a model that can score samples."""
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise UserError(f"The model {path} cannot be read: {error.strerror}.") from None
    except ValueError:
        raise UserError(f"{path} is not a whole JSON file; give a model.json as exmark wrote it.") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise UserError(f"{path} is not an exmark model; give the model.json from a contrast's folder.")
    if not {"format_version", "markers", "performance"} <= content.keys():
        raise UserError(f"The model {path} is damaged; use the file as exmark wrote it.")
    if content["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path} was written by exmark {content['exmark_version']}; upgrade exmark to use it.")
    if not content["markers"]:
        raise UserError(f"{path} holds no markers, so it cannot score samples. {content['performance']['summary']}")
    return content


def takes_counts(content: dict[str, Any]) -> bool:
    """As opposed to values that the user normalised."""
    return any(step["role"] == "normalize" and step["method"] != "none" for step in content["steps"])
