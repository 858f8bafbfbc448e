"""The labels of a user's videos or skeleton files: a directory per class, or a label table."""

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from aeroact.datasets.dataset import Dataset, select_official_split
from aeroact.datasets.labels.columns import parse_split
from aeroact.datasets.labels.directories import Listing, label_by_directory, list_clips, warn_skipped_entries
from aeroact.datasets.labels.exports import identify_export, read_head, reject_markup
from aeroact.datasets.labels.file_locator import FileLocator
from aeroact.datasets.labels.label_csv import has_label_header, read_label_csv
from aeroact.datasets.labels.skipped import warn_skipped
from aeroact.datasets.labels.span_times import check_latest_spans
from aeroact.datasets.manifest import Clip, Span
from aeroact.errors import AeroactError
from aeroact.params import DatasetParams
from aeroact.video.file_types import is_video

LABELS_FILE = "labels.csv"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
_EXPORT_SUFFIXES = (".json", ".xml", ".eaf", ".boris")
_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods", ".numbers")
_MAX_INSPECTED_TABLES = 20  # there may be a telemetry log or a text file per clip
_DIRECTORY_ADVICE = "To use directory names as classes instead, move this file out of the dataset"


def find_label_file(directory: Path) -> Path | None:
    """Return the `labels.csv`, `.tsv` or `.txt` in `directory`, in any case, if it has one."""
    names = {f"labels{suffix}" for suffix in _TABLE_SUFFIXES}
    paths = sorted(directory / entry.name for entry in os.scandir(directory) if entry.name.lower() in names)
    # `labels.txt` is also a usual name for a list of classes.
    paths = [path for path in paths if path.suffix.lower() != ".txt" or has_label_header(path)]
    if len(paths) > 1:
        raise AeroactError(f"{directory}: contains both {paths[0].name} and {paths[1].name}; keep one label file")
    return paths[0] if paths else None


def read_labelled_videos(path: Path, params: DatasetParams) -> Dataset:
    """Return the videos at `path` for `params`, after a check that their times are in the right unit."""
    dataset = read_labelled_files(path, params, is_video, "video")
    check_latest_spans(dataset.spans, path if path.is_dir() else path.parent)
    return dataset


def read_labelled_files(path: Path, params: DatasetParams, is_clip: Callable[[Path], bool], clip_type: str) -> Dataset:
    """Return the dataset at `path` for `params`. `is_clip` identifies its clips, which errors call `clip_type`."""
    select_official_split(params, ["labels"])
    root, table_path = (path, find_label_file(path)) if path.is_dir() else (path.parent, path)
    if is_clip(table_path or path):
        raise AeroactError(f"{path}: one {clip_type} is not a dataset; expected a directory per class, or a label CSV")
    if table_path:
        spans = _add_directory_splits(read_label_csv(table_path, FileLocator(root, is_clip)))
        if path == root:  # a table that is named directly may select from a much larger directory
            _warn_unused_files(table_path, spans, list_clips(root, is_clip))
    else:
        listing = list_clips(root, is_clip)
        _reject_exports(root, listing)
        spans = label_by_directory(root, listing)
        _reject_other_tables(root, listing, spans, is_clip)
        if spans:
            warn_skipped_entries(root, listing, spans)
    if not spans:
        raise AeroactError(f"{root}: contains neither {LABELS_FILE} nor a directory per class with a {clip_type} in it")
    return Dataset([Clip(name, str(root / name)) for name in dict.fromkeys(span.clip for span in spans)], spans)


def _add_directory_splits(spans: list[Span]) -> list[Span]:
    """Return `spans` with the splits that their top directories name, if all do and the table gives none."""
    if all(not span.split and parse_split(span.clip.partition("/")[0]) and "/" in span.clip for span in spans):
        return [replace(span, split=parse_split(span.clip.partition("/")[0])) for span in spans]
    return spans


def _warn_unused_files(table_path: Path, spans: list[Span], listing: Listing) -> None:
    names = {span.clip for span in spans}
    labelled = {listing.clips.get(name) or os.path.realpath(table_path.parent / name) for name in names}
    unlabelled = [name for name, real_path in listing.clips.items() if real_path not in labelled]
    warn_skipped(table_path, "skipped clips without a row", unlabelled)
    other_files = [name for name in listing.other_files if name != table_path.name]
    warn_skipped(table_path, "skipped other label tables", _find_label_tables(table_path.parent, other_files))


def _reject_exports(root: Path, listing: Listing) -> None:
    """Raise `AeroactError` if `listing` has labels in a format that is not read, for the clips below `root`."""
    paths = [root / name for name in listing.other_files if "/" not in name or name.lower().endswith(".eaf")]
    for path in paths:
        suffix, is_named_labels = path.suffix.lower(), path.stem.lower() in ("labels", "annotations")
        if suffix in _EXPORT_SUFFIXES + _TABLE_SUFFIXES and not has_label_header(path):
            if cause := identify_export(path):
                raise AeroactError(f"{path}: {cause}. {_DIRECTORY_ADVICE}")
            head = read_head(path) if is_named_labels else ""
            if head and any(Path(clip).name in head for clip in listing.clips):  # a list of classes names no clip
                reject_markup(path)
        if is_named_labels and suffix in _SPREADSHEET_SUFFIXES:
            raise AeroactError(f"{path}: is a spreadsheet, which is not read; save it as {LABELS_FILE} ('CSV UTF-8')")


def _find_label_tables(root: Path, file_names: list[str]) -> list[str]:
    """Return the label tables among the shallowest text files of `file_names`, which are relative to `root`."""
    names = [name for name in file_names if name.lower().endswith(_TABLE_SUFFIXES)]
    names.sort(key=lambda name: (name.count("/"), name.lower().endswith(".txt")))
    return [name for name in names[:_MAX_INSPECTED_TABLES] if has_label_header(root / name)]


def _reject_other_tables(root: Path, listing: Listing, spans: list[Span], is_clip: Callable[[Path], bool]) -> None:
    """Raise `AeroactError` if a label table in `listing` says more than `spans`, which come from directory names."""
    for path in (root / name for name in _find_label_tables(root, listing.other_files)):
        try:
            table_spans = read_label_csv(path, FileLocator(path.parent, is_clip))
        except AeroactError as error:
            raise AeroactError(f"{error}. {_DIRECTORY_ADVICE}") from None
        table_spans = [
            replace(x, clip=Path(os.path.relpath(path.parent / x.clip, root)).as_posix()) for x in table_spans
        ]
        if not set(_add_directory_splits(table_spans)) <= set(spans):
            raise AeroactError(
                f"{path}: is a label table, but only {root / LABELS_FILE} is read; rename it, or give it as the data"
                f" path. {_DIRECTORY_ADVICE}"
            )
