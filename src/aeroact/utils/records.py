"""Validated records and JSON files."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from aeroact import limits
from aeroact.errors import AeroactError
from aeroact.utils.files import require_file, write_text

T = TypeVar("T")


class FrozenModel(BaseModel):
    """An immutable, validated record that rejects unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def read(cls: type[T], path: Path) -> T:
        """Return the record in the JSON file at `path`."""
        return validate_data(cls, read_json(path), path)

    def write(self, path: Path) -> None:
        """Write the record to `path` as JSON."""
        write_json(path, self.model_dump(mode="json"))


def validate_data(schema: type[T], data: Any, source: object) -> T:
    """Return `data` converted to `schema`, or raise an `AeroactError` that names `source` and the invalid key."""
    try:
        return TypeAdapter(schema).validate_python(data)
    except ValidationError as error:
        details = error.errors()[0]
        key = ".".join(map(str, details["loc"]))
        cause = "unknown key" if details["type"] == "extra_forbidden" else details["msg"].removeprefix("Value error, ")
        raise AeroactError(": ".join(filter(None, [str(source), key, cause]))) from None


def read_json(path: Path, max_bytes: int = limits.JSON_BYTES) -> Any:
    """Return the parsed JSON file at `path`, which may be at most `max_bytes` long."""
    require_file(path)
    limits.check_file_size(path, max_bytes)
    try:
        return json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise AeroactError(f"{path}: not valid JSON: {error}") from None


def write_json(path: Path, data: Any) -> None:
    """Write `data` to `path` atomically, as indented JSON."""
    write_text(path, json.dumps(data, indent=1, ensure_ascii=False) + "\n")
