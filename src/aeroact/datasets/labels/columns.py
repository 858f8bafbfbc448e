"""The names and units by which the columns of a label table are recognised."""

import re
from dataclasses import dataclass
from typing import Literal

type Unit = Literal["s", "ms", "min", "clock"]

TIME_FIELDS = ("start", "end", "duration", "at")
NUMERIC_FIELDS = (*TIME_FIELDS, "x", "y")
SECONDS_PER_UNIT: dict[Unit, float] = {"s": 1, "ms": 0.001, "min": 60, "clock": 1}

_SPAN = "(action|event|segment|span|label)?"
_IDENTIFIER = "(id|name|no|nr|num|number|code)?"
# Per field, without separators: its synonyms, and the less specific names that are read only if it has no synonym.
_NAME_PATTERNS = {
    "video": (
        "(video|media)?file(name|path)?|video(name|path)?|path",
        "(clip|movie|media|recording|video)(id|name|path|file)?",
    ),
    "label": (
        "(label|class|action|behaviou?r)(name)?|(action|class)label|actionclass",
        "labels|classes|actions|(activity|gesture|signal|category|event|annotation)(name|label|type)?",
    ),
    "start": (f"{_SPAN}(start|begin|onset)(time|timestamp)?|(time|t)(start|begin)", "(time)?from|clipstart"),
    "end": (f"{_SPAN}(end|stop|finish)(time|timestamp)?|(time|t)(end|stop)", "(time)?to|until|clipend"),
    "duration": (f"{_SPAN}(duration|dur)", f"{_SPAN}length"),
    "subject": (f"(subject|participant){_IDENTIFIER}", f"(subj|person|actor|performer|individual){_IDENTIFIER}"),
    "split": ("(data|dataset)?split|subset|partition", "set"),
    "x": ("x(px|pixels)?", None),
    "y": ("y(px|pixels)?", None),
    "at": ("at", None),
}
_UNIT_PATTERNS: dict[Unit, str] = {  # in order of precedence
    "clock": r"(hh? )?(mm?|min) (ss?|sec)( (ms|msec|mmm|sss))?",
    "s": r"ss (ms|msec)|s|secs?|seconds?",
    "ms": r"ms|msecs?|millis|milliseconds?",
    "min": r"mins?|minutes?",
}
_SPLIT_NAMES = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLIT_NAMES |= dict.fromkeys(("validation", "val", "valid", "dev"), "validation")


@dataclass(frozen=True)
class Column:
    index: int
    name: str  # as written in the header
    unit: Unit = "s"

    def get_cell(self, cells: list[str]) -> str:
        """Return this column's text in the row `cells`, which may be shorter than the header."""
        return cells[self.index].strip() if self.index < len(cells) else ""


def split_words(name: str) -> list[str]:
    """Return the lower-case words of the column `name`: `startTime (s)` gives start, time and s."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def parse_split(name: str) -> str | None:
    """Return the split that the cell or directory `name` stands for, if any."""
    return _SPLIT_NAMES.get(re.sub(r"[ _-]?(set|data|split)$", "", name.strip().lower()))


def is_elan_header(header: list[str]) -> bool:
    """Return whether `header` has a time column as ELAN names it."""
    return any(name.strip().lower().startswith("begin time - ") for name in header)


def match_columns(header: list[str]) -> dict[str, list[Column]]:
    """Return the columns of `header` that hold each field. A field without a column has an empty list."""
    parsed_names = [_parse_name(name) for name in header]

    def find_columns(field: str, pattern: str | None) -> list[Column]:
        return [
            Column(index, header[index].strip(), unit)
            for index, (whole_name, base_name, unit) in enumerate(parsed_names)
            if pattern and re.fullmatch(pattern, base_name if field in TIME_FIELDS else whole_name)
        ]

    columns = {field: find_columns(field, synonyms) for field, (synonyms, _) in _NAME_PATTERNS.items()}
    if find_columns("start", "onset(time)?"):  # without `onset`, `offset` may be a start
        columns["end"] += find_columns("end", "offset(time)?")
    for field, (_, other_names) in _NAME_PATTERNS.items():
        if not (columns[field] or (field == "duration" and columns["end"])):
            columns[field] = find_columns(field, other_names)
    if is_elan_header(header) and not columns["label"]:  # ELAN names the column of annotations after their tier
        tiers = [x for x in list_ignored_columns(header, columns) if x.name and " - " not in x.name]
        columns["label"] = tiers if len(tiers) == 1 else []
    return columns


def list_ignored_columns(header: list[str], columns: dict[str, list[Column]]) -> list[Column]:
    """Return the columns of `header` that are not among `columns`."""
    used_indices = {column.index for field_columns in columns.values() for column in field_columns}
    return [Column(index, name.strip()) for index, name in enumerate(header) if index not in used_indices]


def _parse_name(name: str) -> tuple[str, str, Unit]:
    """Return the column `name` without separators, the same without its unit of time, and that unit."""
    text = " ".join(split_words(name))
    for unit, pattern in _UNIT_PATTERNS.items():
        if (match := re.search(f" (in )?({pattern})$", text)) and (unit != "clock" or ":" in name):
            return text.replace(" ", ""), text[: match.start()].replace(" ", ""), unit
    return text.replace(" ", ""), text.replace(" ", ""), "s"
