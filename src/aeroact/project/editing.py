"""Editing a user's YAML file while preserving its comments and formatting."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aeroact.utils.files import write_atomically


@contextmanager
def edit_yaml(path: Path) -> Iterator[dict[Any, Any]]:
    """Yield the mapping in `path`, and write it back. The file must be absent, empty or a validated mapping."""
    from ruamel.yaml import YAML

    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 4096, True
    yaml.representer.add_representer(
        type(None), lambda dumper, _: dumper.represent_scalar("tag:yaml.org,2002:null", "null")
    )
    original = path.read_bytes() if path.exists() else b""
    loaded = yaml.load(original)
    content = {} if loaded is None else loaded
    yield content
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        if loaded is None and original.strip():  # ruamel drops comments that are attached to no key
            file.write(original.rstrip() + b"\n\n")
        yaml.dump(content, file)
