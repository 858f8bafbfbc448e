"""Reading users' YAML into typed records, within limits."""

from pathlib import Path
from typing import TypeVar

import yaml

from aeroact import limits
from aeroact.errors import AeroactError
from aeroact.utils.files import require_file
from aeroact.utils.records import validate_data

T = TypeVar("T")


def read_yaml(schema: type[T], path: Path) -> T:
    """Return the YAML file at `path`, validated against `schema`."""
    require_file(path)
    limits.check_file_size(path, limits.YAML_BYTES)
    try:
        content = path.read_bytes()
        _check_expanded_size(content, path)
        return validate_data(schema, yaml.load(content, _YamlLoader) or {}, path)
    except (yaml.YAMLError, ValueError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise AeroactError(f"{path}: not valid YAML: {cause}") from None


class _YamlLoader(yaml.CSafeLoader):
    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self._checked: set[yaml.Node] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Reject duplicate keys in `node`, which PyYAML ignores. Checked once, as merging adds valid duplicates."""
        keys = set()
        for key, _ in () if node in self._checked else node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in keys:
                    raise ValueError(f"line {key.start_mark.line + 1}: `{key.value}` is a duplicate key")
                keys.add(key.value)
        self._checked.add(node)
        super().flatten_mapping(node)


def _check_expanded_size(content: bytes, path: Path) -> None:
    """Count the values in `content` before constructing any: nested aliases can expand to billions."""
    sizes: dict[str | None, int] = {}
    value_count, stack = 0, []
    for event in yaml.parse(content, _YamlLoader):
        value_count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            stack.append((event.anchor, value_count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_count = stack.pop()
            sizes[anchor] = value_count - start_count
        if value_count > limits.YAML_VALUES or len(stack) > limits.YAML_DEPTH:
            limit = f"{limits.YAML_VALUES} values and {limits.YAML_DEPTH} levels"
            raise AeroactError(f"{path}: too large: with aliases expanded, it exceeds the limit of {limit}")
