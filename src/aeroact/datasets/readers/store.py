"""The format `store`: a skeleton store in any layout, and a label CSV whose `video` column names its clips."""

from pathlib import Path

from aeroact.datasets.dataset import Dataset, Skeletons, select_official_split
from aeroact.datasets.labels.label_csv import read_label_csv
from aeroact.datasets.labels.labelled_files import LABELS_FILE, find_label_file
from aeroact.datasets.labels.skipped import warn_skipped
from aeroact.datasets.manifest import Clip
from aeroact.errors import AeroactError
from aeroact.params import DatasetParams
from aeroact.skeleton.store import StoreReader


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the labelled clips for `params`. `path` is the store, the CSV, or the directory that contains both."""
    select_official_split(params, ["labels"])
    directory = path if path.is_dir() else path.parent
    store_paths = [path] if path.suffix == ".parquet" else sorted(directory.glob("[!.]*.parquet"))
    if len(store_paths) != 1:
        raise AeroactError(f"{directory}: contains {len(store_paths)} skeleton stores (.parquet); expected one")
    store = StoreReader(store_paths[0])

    def resolve_clip(name: str) -> str:
        if name not in store.clips:
            raise ValueError(f"{name}: not a clip of {store.path.name}")
        return name

    table_path = (find_label_file(directory) or directory / LABELS_FILE) if path in (directory, store.path) else path
    spans = read_label_csv(table_path, resolve_clip)
    labelled_names = {span.clip for span in spans}
    warn_skipped(table_path, "skipped clips without a row", [x for x in store.clips if x not in labelled_names])
    return Dataset([Clip(name, str(store.path)) for name in store.clips if name in labelled_names], spans)


def read_skeletons(clips: list[Clip], frame_rate: float) -> Skeletons:
    """Return the skeletons of `clips`, which are in one store. It has timestamps, so `frame_rate` is unused."""
    store, requested_names = StoreReader(Path(clips[0].path)), {clip.name for clip in clips}
    clip_info = {name: info.model_copy(update={"views": ()}) for name, info in store.clips.items()}
    return Skeletons(store.layout, (rows for name, rows in store if name in requested_names), clip_info)
