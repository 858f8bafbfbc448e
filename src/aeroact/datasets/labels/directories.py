"""Finding the clips below a directory, and the classes and splits that their directories name."""

import heapq
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from aeroact.datasets.labels.columns import parse_split
from aeroact.datasets.labels.skipped import warn_skipped
from aeroact.datasets.manifest import Span
from aeroact.errors import AeroactError
from aeroact.video.file_types import is_hidden, is_sidecar_file


@dataclass
class Listing:
    """The visible entries below a directory, by their relative paths."""

    clips: dict[str, str] = field(default_factory=dict)  # the real path of each; those without a link come first
    other_files: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)  # broken links, and directories without permission
    loops: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)


def list_clips(root: Path, is_clip: Callable[[Path], bool]) -> Listing:
    """Return the entries below `root` that satisfy `is_clip`, and the others. Symbolic links are followed."""
    listing, visited = Listing(), set()
    # Per entry: whether a link leads to it, its relative path, and the real paths of its ancestors and itself.
    pending: list[tuple[bool, tuple[str, ...], tuple[str, ...]]] = [(False, (), (os.path.realpath(root),))]
    while pending:
        is_linked, parts, real_paths = heapq.heappop(pending)
        path, name, real_path = root.joinpath(*parts), "/".join(parts), real_paths[-1]
        if not os.path.isdir(real_path):  # noqa: PTH112 (faster than `Path`)
            if is_linked and not path.exists():
                listing.unreadable.append(name)
            elif is_clip(path):
                listing.clips[name] = real_path
            elif not is_sidecar_file(path):
                listing.other_files.append(name)
        elif is_linked and any(Path(ancestor).is_relative_to(real_path) for ancestor in real_paths[:-1]):
            listing.loops.append(name)
        elif (key := (parts[:2], real_path)) in visited:  # within one class and split
            listing.duplicates.append(name)
        elif parts and not os.access(real_path, os.R_OK | os.X_OK):
            listing.unreadable.append(name)
        else:
            visited.add(key)
            if is_clip_directory := len(parts) > 0 and is_clip(path):
                listing.clips[name] = real_path
            for entry in os.scandir(real_path):
                if (not is_clip_directory or entry.is_dir()) and not is_hidden(Path(entry.name)):
                    is_link = entry.is_symlink()
                    target = os.path.realpath(entry) if is_link else entry.path
                    heapq.heappush(pending, (is_linked or is_link, (*parts, entry.name), (*real_paths, target)))
    return listing


def label_by_directory(root: Path, listing: Listing) -> list[Span]:
    """Return a span per distinct clip in `listing`, labelled by its directory below `root`."""
    clips = {name: PurePosixPath(name).parts[:-1] for name in listing.clips}
    labels = _parse_split_directories(root, clips) or _parse_class_directories(root, clips)
    spans: dict[str, Span] = {}
    for name, (label, split) in labels.items():
        first = spans.setdefault(listing.clips[name], Span(name, label, split=split))
        if (first.label, first.split) != (label, split):
            difference = "splits" if first.label == label else "classes"
            raise AeroactError(f"{root}: {first.clip} and {name} are one file in two {difference}; remove a link")
    return sorted(spans.values(), key=lambda span: span.clip.split("/"))


def warn_skipped_entries(root: Path, listing: Listing, spans: list[Span]) -> None:
    """Log what in `listing`, of `root`, is not among `spans`, in one line per cause."""
    names, real_paths = {span.clip for span in spans}, {listing.clips[span.clip] for span in spans}
    used_directories = {name.partition("/")[0] for name in names}
    unused = (x for x in root.iterdir() if x.name not in used_directories and not is_hidden(Path(x.name)))
    duplicates = [name for name, path in listing.clips.items() if path in real_paths and name not in names]
    for cause, skipped_names in {
        "directories without labelled clips": sorted(path.name for path in unused if path.is_dir()),
        "clips outside a class directory": [name for name, path in listing.clips.items() if path not in real_paths],
        "files of other types": listing.other_files,
        "broken links and unreadable directories": listing.unreadable,
        "links to a directory that contains them": listing.loops,
        "further links to the same clips": listing.duplicates + duplicates,
    }.items():
        warn_skipped(root, f"skipped {cause}", skipped_names)


type _Labels = dict[str, tuple[str, str | None]]  # the class and split of each clip


def _parse_split_directories(root: Path, clips: dict[str, tuple[str, ...]]) -> _Labels:
    """Return the labels of `clips`, given by their parent directories, if `root` holds split/class."""
    top_names = {parents[0] for parents in clips.values() if parents}
    splits = {x[0]: split for x in clips.values() if len(x) > 1 and (split := parse_split(x[0]))}
    other_names = sorted(name for name in top_names if not parse_split(name))
    if top_names and not other_names and not splits:
        raise AeroactError(f"{root / min(top_names)}: is a split, but contains no directory per class")
    # `training` and `testing` are also plausible classes.
    if not splits or (other_names and len(splits) == 1 and min(splits).lower().endswith("ing")):
        return {}
    classes = {parents[1] for parents in clips.values() if len(parents) > 1 and parents[0] in splits}
    if len(splits) == 1 and (unknown_names := [name for name in other_names if name not in classes]):
        raise AeroactError(
            f"{root}: '{min(splits)}' is the name of a split, but '{unknown_names[0]}' is not;"
            " use either train/CLASS and test/CLASS, or a directory per class with another name"
        )
    labels: _Labels = {}
    for name, parents in clips.items():
        if len(parents) > 1 and parents[0] in splits:
            labels[name] = parents[1], splits[parents[0]]
        elif parents and parents[0] in classes:
            labels[name] = parents[0], None
    return labels


def _parse_class_directories(root: Path, clips: dict[str, tuple[str, ...]]) -> _Labels:
    """Return the labels of `clips`, given by their parent directories, if `root` holds class or class/split."""
    labels = {name: (x[0], parse_split(x[1]) if len(x) > 1 else None) for name, x in clips.items() if x}
    splits_by_label = defaultdict(set)
    for label, split in labels.values():
        splits_by_label[label].add(split)
    if all(map(any, splits_by_label.values())):
        return labels
    directories = sorted({"/".join(clips[name][:2]) for name, (_, split) in labels.items() if split})
    warn_skipped(root, "not read as splits, because other classes have no such directory", directories)
    return {name: (label, None) for name, (label, _) in labels.items()}
