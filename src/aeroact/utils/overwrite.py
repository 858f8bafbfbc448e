"""The rule for replacing an output: only if aeroact wrote it from the same sources, or on request; never an input."""

import hashlib
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

from aeroact.errors import AeroactError
from aeroact.utils.hashing import compute_cache_key

_SAMPLE_BYTES, _SAMPLE_COUNT = 1 << 16, 8


def identify_source(path: Path) -> str:
    """Return a digest of samples of the file or directory at `path`. Cameras reuse names, so a name would not do."""
    if path.is_dir():
        files = sorted(filter(Path.is_file, path.glob("[!.]*")))
        return compute_cache_key(len(files), *map(identify_source, files[:: 1 + len(files) // _SAMPLE_COUNT]))
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as file:
        for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLE_COUNT)):
            file.seek(offset)
            digest.update(file.read(_SAMPLE_BYTES))
    return compute_cache_key(size, digest.hexdigest())


def check_output_path(
    path: Path,
    overwrite: bool,
    input_paths: Iterable[Path] = (),
    source_ids: Collection[str] = (),
    read_source_ids: Callable[[Path], Collection[str]] = lambda _: (),
) -> None:
    """Raise `AeroactError` if writing `path` would destroy one of `input_paths`, or other data without `overwrite`.

    No data is lost if `source_ids` include all those that `read_source_ids` finds recorded in the existing file.
    """
    if path.is_dir():
        raise AeroactError(f"{path}: is a directory; expected a file path")
    if not path.exists():
        return
    if any(input_path.exists() and path.samefile(input_path) for input_path in input_paths):
        raise AeroactError(f"{path}: the output would overwrite its source")
    if overwrite:
        return
    recorded_ids = set(read_source_ids(path))
    if not (recorded_ids and recorded_ids <= set(source_ids)):
        cause = "was written from other sources" if recorded_ids else "exists"
        raise AeroactError(f"{path}: {cause}; choose another name, or pass --overwrite to replace it")
