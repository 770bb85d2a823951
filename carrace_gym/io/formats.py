"""The JSON files that users keep. Each says what it is, and in which version of its format."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from carrace_gym.validation.checks import whole_number

LARGEST_FILE = 128 * 2**20  # bytes


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    fields: tuple[str, ...]

    def labelled(self, content: Mapping[str, object]) -> dict[str, object]:
        return {"format": f"carrace-gym {self.name}", "format_version": self.version, **content}

    def text(self, content: Mapping[str, object]) -> str:
        """A field to a line, so that a long list does not bury the others."""
        fields = self.labelled(content)
        lines = (
            f'  "{key}": {json.dumps(value, allow_nan=False)}' for key, value in fields.items()
        )
        return "{\n" + ",\n".join(lines) + "\n}\n"

    def read(self, path: Path) -> dict[str, Any]:
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise ValueError(f"it is larger than {LARGEST_FILE >> 20} MiB.")
            return self.checked(json.loads(path.read_bytes()))
        except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise self.refusal(path, f"it is damaged, or is not JSON ({error}).") from None
        except ValueError as error:
            raise self.refusal(path, error) from None

    def labels(self, path: Path) -> bool:
        """Whether the file begins as one that `text` wrote."""
        with path.open("rb") as file:
            return f'"carrace-gym {self.name}"'.encode() in file.read(100)

    def refusal(self, path: Path, reason: object) -> ValueError:
        return ValueError(f"Cannot load the {self.name} file {path}: {reason}")

    def checked(self, content: object) -> dict[str, Any]:
        if not isinstance(content, dict) or content.get("format") != f"carrace-gym {self.name}":
            raise ValueError(f'it lacks "format": "carrace-gym {self.name}".')
        version = whole_number("format_version", content.get("format_version"), least=1)
        if version > self.version:
            raise ValueError(
                f"its format version is {version}, and this carrace-gym reads up to "
                f"{self.version}. Upgrade carrace-gym."
            )
        if missing := [field for field in self.fields if field not in content]:
            raise ValueError(f"it lacks {', '.join(missing)}.")
        return content


def as_stored(value: object) -> Any:
    """The value as it will be once it has been through a JSON file."""
    return json.loads(json.dumps(value, allow_nan=False))
