"""The keyword `set`, which overrides a bundle's settings for one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from aeroact.errors import AeroactError
from aeroact.params import Fraction, PerceptionParams
from aeroact.recognition.bundle import RecognitionConfig
from aeroact.utils.records import validate_data

_KEYS = [
    *(f"perception.{name}" for name in PerceptionParams.model_fields),
    *("events.min_seconds", "events.bridge_seconds", "events.report_all"),
    *("thresholds.score", "thresholds.familiarity"),
]
_KEYS_BY_SPELLING = {spelling: key for key in _KEYS for spelling in (key, key.partition(".")[2])}


@dataclass(frozen=True)
class Overrides:
    """New values of `perception` parameters by name, and of the `classifier`'s settings by `section.name`."""

    perception: dict[str, Any] = field(default_factory=dict)
    classifier: dict[str, Any] = field(default_factory=dict)

    @staticmethod
    def from_mapping(values: Mapping[str, object] | None) -> "Overrides":
        """Return the overrides in `values`, whose keys may omit their section."""
        overrides = Overrides()
        for spelling, value in validate_data(dict[str, Any], values or {}, "set").items():
            if spelling.removeprefix("events.") == "recall":
                raise AeroactError(f"set: {spelling}: only selects a threshold in training; set thresholds.score")
            if not (key := _KEYS_BY_SPELLING.get(spelling)):
                raise AeroactError(f"set: {spelling}: unknown key; expected one of {', '.join(_KEYS)}")
            name = key.removeprefix("perception.")
            section = overrides.classifier if name == key else overrides.perception
            if name in section:
                raise AeroactError(f"set: {key}: is given twice")
            section[name] = validate_data(Fraction, value, f"set: {key}") if key == "thresholds.score" else value
        return overrides

    def apply_to_config(self, config: RecognitionConfig) -> RecognitionConfig:
        """Return `config` with the `classifier` values, validated."""
        for key, value in self.classifier.items():
            section_name, name = key.split(".")
            section = getattr(config, section_name)
            section = validate_data(type(section), section.model_dump() | {name: value}, f"set: {section_name}")
            config = config.model_copy(update={section_name: section})
        return config

    def require_perception_only(self, cause: str) -> None:
        """Raise an `AeroactError` that gives `cause` if a `classifier` value is set."""
        for key in self.classifier:
            raise AeroactError(f"set: {key}: has no effect, as {cause}")
