"""The exports of other annotation tools: recognising those that are not read, and the rules of BORIS's tables."""

import re
from pathlib import Path

from aeroact.datasets.labels.columns import Column
from aeroact.datasets.labels.csv_table import CsvTable
from aeroact.errors import AeroactError
from aeroact.utils.files import require_file

REQUIRED_TABLE = "a CSV with one row per action and the columns `video`, `label`, `start` and `end` (in seconds)"
ELAN_ADVICE = (
    "use File > Export Multiple Files As > Tab-delimited Text, with a separate column for each tier and the file name"
)
BORIS_ADVICE = "use Observations > Export events > Aggregated events, as TSV or CSV"
BORIS_NO_SUBJECT = "no focal subject"

_HEAD_BYTES = 2**18
_CONVERSION_ADVICE = f"convert it to {REQUIRED_TABLE}"
_MARKUP = re.compile(r"""\s*(\{\s*["}]|\[\s*[{\["\]]|<[?!]|<[\w:]+(>\s*<|\s+[\w:]+=))""")
# A pattern in the head of a JSON or XML file, what that file is, and how to get a table from it.
_MARKUP_SIGNATURES = (
    ("<ANNOTATION_DOCUMENT", "an ELAN document", f"in ELAN, {ELAN_ADVICE}"),
    ('"behaviors_conf"|"project_format_version"', "a BORIS project", f"in BORIS, {BORIS_ADVICE}"),
    ('"from_name"|"timelinelabels"|"lead_time"|"annotation_id"', "a Label Studio export", _CONVERSION_ADVICE),
    (r'<annotations>\s*<(version|meta|track|image)|"shapes"\s*:[\s\S]*"tracks"', "a CVAT export", _CONVERSION_ADVICE),
    ('"_via_|"vid_list"|"file_attributes"', "a VIA (VGG Image Annotator) export", _CONVERSION_ADVICE),
    (r'"(images|categories)"\s*:\s*\[\s*[{\]]|"iscrowd"', "a COCO annotation file", _CONVERSION_ADVICE),
)
_TABLE_SIGNATURES = (
    (r"\A(#.*\n)*.*Exported using VGG Image Annotator", "a VIA (VGG Image Annotator) export", _CONVERSION_ADVICE),
    (r"\AObservation id[\t,;].*\n[,;\s]*Media file", "BORIS's list of START and STOP events", BORIS_ADVICE),
    (
        r'\A("?#.*\n|\r?\n)*[^\t\n]+\t([^\t\n]*\t)?\d\d:\d\d:\d\d\.\d{3}\t',
        "an ELAN export without a header",
        ELAN_ADVICE,
    ),
)


def read_head(path: Path) -> str:
    """Return the start of the file at `path` as text."""
    require_file(path)
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).decode("utf-8-sig", errors="replace")


def identify_export(path: Path) -> str | None:
    """Return which tool wrote the file at `path` and how to get a label table instead, if its format is known."""
    head = read_head(path)
    signatures = _MARKUP_SIGNATURES if _MARKUP.match(head) else _TABLE_SIGNATURES
    return next(
        (f"is {name}, which is not read; {advice}" for x, name, advice in signatures if re.search(x, head)), None
    )


def reject_markup(path: Path) -> None:
    """Raise `AeroactError` if the file at `path` is JSON or XML."""
    if match := _MARKUP.match(read_head(path)):
        cause = f"is {'XML' if '<' in match[0] else 'JSON'}, which is not read; {_CONVERSION_ADVICE}"
        raise AeroactError(f"{path}: {identify_export(path) or cause}")


def find_boris_type_column(table: CsvTable) -> Column | None:
    """Return the column of `table` in which BORIS writes STATE, POINT, START or STOP."""
    return table.find_column("behavior type") or (table.find_column("behavior") and table.find_column("status"))


def check_boris_table(table: CsvTable, video_column: Column, path: Path) -> None:
    """Raise `AeroactError` if `table` at `path` is from BORIS, and its rows are not spans within `video_column`."""
    if not (type_column := find_boris_type_column(table)):
        return

    def get_cells(name: str) -> list[str]:
        column = table.find_column(name)
        return [column.get_cell(row) if column and row != table.header else "" for row in table.rows]

    if {"START", "STOP"} & set(map(type_column.get_cell, table.rows)):
        raise AeroactError(f"{path}: is BORIS's list of START and STOP events, which is not read; {BORIS_ADVICE}")
    videos: dict[str, str] = {}
    cells = zip(get_cells("observation id"), get_cells("source"), get_cells("time offset s"), strict=True)
    for row, (observation, source, offset) in zip(table.rows, cells, strict=True):
        video = video_column.get_cell(row)
        is_playlist = source.startswith("player #") and ";" in source
        if observation and (is_playlist or videos.setdefault(observation, video) != video):
            raise AeroactError(
                f"{path}: the BORIS observation '{observation}' has several media files, and its times run on across"
                " them; use one observation per video"
            )
        if re.search("[1-9]", offset):
            raise AeroactError(
                f"{path}: the BORIS observation '{observation}' has a time offset of {offset} s;"
                " give times from the video's first frame, and delete that column"
            )
