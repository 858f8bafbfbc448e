"""The columns of a label table that are not read. Ignoring a time, subject or split would give a wrong result."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path

from aeroact.datasets.labels.columns import Column, list_ignored_columns, parse_split, split_words
from aeroact.datasets.labels.csv_table import CsvTable
from aeroact.errors import AeroactError


def _compile_words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b({pattern})\d*\b")


_METADATA_NAME = _compile_words(
    "notes?|comments?|description|remarks?|count|^(n|num|total)|age|gender|sex|width|height|fps|rate|size|date|year"
    "|alt|altitude|lat|latitude|lon|longitude|distance|speed|score|confidence|created|updated|modified|[xy](min|max)?"
    "|(video|media|file) (duration|length)|time of (day|recording)"
)
_FRAME_NAME = _compile_words(r"\w*frames?|frame(start|end|no|id)|image index|pal|ntsc|ff")
_TIME_NAME = _compile_words(
    r"(start|begin|time)\w*|end(s|ed|ing|time)?|stop|finish|onset|offset|duration|length|t|ts|tc|^in$|^out$"
    "|sec|secs|seconds?|ms|msec|milliseconds|minutes?|interval|range|span|segment"
)
_SUBJECT_NAME = _compile_words(
    r"(subj|participant)\w*|person|actor|performer|individual|volunteer|signer|patient|athlete|player|user"
    "|marshaller|swimmer|pid|sid|who|^(first |last |full )?name$"
)
_SPLIT_NAME = _compile_words("splits?|fold|kfold|partition|subset|holdout|held out")
_DATE = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?/\d\d?/\d\d")
_TIME_VALUE = re.compile(r"""\d+:\d\d[\d:.,]*([\s-].*)?|\d[\d.,]*\s*(s|sec|ms|to \d.*)|.*["']start["']\s*:.*""")
_DECIMAL = re.compile(r"\d+([.,]\d+)?")
_BOOLEANS = {"0", "1", "true", "false", "yes", "no", "y", "n", "x"}


def format_ignore_hint(column: Column) -> str:
    """Return the part of an error message that says how to keep `column` from being read."""
    return f"to ignore it, delete it or rename it to `{f'note {column.name}'.strip()}`"


def check_ignored_columns(table: CsvTable, columns: dict[str, list[Column]], path: Path) -> None:
    """Raise `AeroactError` if a column of `table` at `path` may hold a time, subject or split that `columns` lack."""

    def has_values(*fields: str) -> bool:
        return any(column.get_cell(row) for field in fields for column in columns[field] for row in table.rows)

    if has_values("duration") and not (columns["start"] or columns["end"]):
        column = columns["duration"][0]
        raise AeroactError(
            f"{path}: the column `{column.name}` requires a `start` column; {format_ignore_hint(column)}"
        )
    ignored = [x for x in list_ignored_columns(table.header, columns) if not _METADATA_NAME.search(_join_words(x))]
    if not ignored:
        return
    rows = [row for row in table.rows if row != table.header]
    values = {column: {column.get_cell(row).lower() for row in rows} - {""} for column in ignored}
    values = {column: cells for column, cells in values.items() if cells}
    problems: list[tuple[Column, str]] = []
    if not (has_values("start") and has_values("end", "duration")):
        problems += _find_time_columns(values, rows, [*columns["start"], *columns["end"]])
    if not has_values("subject"):
        message = "may be the subject: rename it to `subject`"
        problems += [(column, message) for column in values if _is_subject_name(_join_words(column))]
    if not has_values("split"):
        message = "may be the split: rename it to `split`, with the values train, validation and test"
        problems += [(column, message) for column, cells in values.items() if _is_split_column(column, cells)]
    for column, message in problems:
        name = f"the column `{column.name}`" if column.name else f"the unnamed column {column.index + 1}"
        raise AeroactError(f"{path}: {name} {message}; {format_ignore_hint(column)}")


def _join_words(column: Column) -> str:
    return " ".join(split_words(column.name))


def _find_time_columns(
    values: dict[Column, set[str]], rows: list[list[str]], time_columns: list[Column]
) -> Iterator[tuple[Column, str]]:
    """Yield each column of `values` that may hold a time that `time_columns` lack in `rows`, and a message."""
    message = "may be a time: rename it to `start`, `end` or `duration`, with any unit but seconds as in `start (ms)`"
    for column, cells in values.items():
        if any(re.search(r"\d", cell) and not _DATE.match(cell) for cell in cells):
            if _FRAME_NAME.search(_join_words(column)):
                yield column, "holds frame numbers, which are not read: give `start` and `end` in seconds"
            elif _TIME_NAME.search(_join_words(column)) or all(map(_TIME_VALUE.fullmatch, cells)):
                yield column, message
    # In any language, a start and an end are adjacent numbers in ascending order.
    numeric_columns = [x for x, cells in values.items() if all(map(_DECIMAL.fullmatch, cells))]
    numeric_columns = [
        x for x in numeric_columns if (x.name or x.index) and not {"id", "index"} & set(split_words(x.name))
    ]
    for column in numeric_columns:  # a misspelt or translated counterpart of the only time column
        if len(time_columns) == 1 and abs(column.index - time_columns[0].index) == 1:
            yield column, message
    for first, second in pairwise(numeric_columns):
        pairs = [[column.get_cell(row).replace(",", ".") for column in (first, second)] for row in rows]
        if second.index == first.index + 1 and all(float(x) < float(y) for x, y in pairs if x and y):
            yield first, message


def _is_subject_name(name: str) -> bool:
    return bool(_SUBJECT_NAME.search(name) or get_close_matches("subject", name.split(), cutoff=0.8))


def _is_split_column(column: Column, cells: set[str]) -> bool:
    is_flag = any(map(parse_split, split_words(column.name))) and cells <= _BOOLEANS  # such as `is_test`
    splits = set(map(parse_split, cells))
    return bool(_SPLIT_NAME.search(_join_words(column))) or is_flag or None not in splits or len(splits) > 2
