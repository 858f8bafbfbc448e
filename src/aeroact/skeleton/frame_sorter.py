"""An external sort of rows by frame, for clips that do not fit in memory."""

import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array, Tracks, concatenate_poses

_MAX_MEMORY_BYTES = 32 * 2**20


class _SortedRun(NamedTuple):
    offset: int  # of its first record in the file
    record_type: np.dtype[Any]
    frames: Array


class FrameSorter:
    """Collects rows in any order and returns them by frame. Large inputs go to a temporary file without a name."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MAX_MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._runs: list[_SortedRun] = []

    def close(self) -> None:
        """Delete the temporary file."""
        self._file.close()

    def add_rows(self, tracks: Tracks) -> None:
        """Add the rows of `tracks`."""
        record_type = np.dtype([(name, column.dtype, column.shape[1:]) for name, column in vars(tracks).items()])
        tracks = tracks[np.argsort(tracks.frame, kind="stable")]
        self._runs.append(_SortedRun(self._file.tell(), record_type, tracks.frame))
        try:
            self._file.write(np.rec.fromarrays(list(vars(tracks).values()), record_type).tobytes())
            self._file.flush()
        except OSError as error:
            raise AeroactError(f"cannot write a long clip to a temporary file ({error}); set TMPDIR") from None

    def count_rows_by_frame(self) -> tuple[Array, Array]:
        """Return the frame indices in ascending order, and the row count of each."""
        return np.unique(np.concatenate([run.frames for run in self._runs]), return_counts=True)

    def iter_batches(self, batch_rows: int) -> Iterator[Tracks]:
        """Yield consecutive ranges of whole frames with about `batch_rows` rows each, sorted by time and track."""
        frames, row_counts = self.count_rows_by_frame()
        batch_starts = np.flatnonzero(np.diff(row_counts.cumsum() // batch_rows, prepend=-1))
        for batch_frames in np.split(frames, batch_starts)[1:]:
            tracks = concatenate_poses(list(self._read_frames(batch_frames[0], batch_frames[-1])))
            yield tracks[np.lexsort((tracks.track, tracks.time))]

    def _read_frames(self, first_frame: int, last_frame: int) -> Iterator[Tracks]:
        for offset, record_type, frames in self._runs:
            start, stop = int(frames.searchsorted(first_frame)), int(frames.searchsorted(last_frame, "right"))
            if start < stop:
                self._file.seek(offset + start * record_type.itemsize)
                records = np.frombuffer(self._file.read((stop - start) * record_type.itemsize), record_type)
                yield Tracks(**{name: records[name] for name in record_type.names or ()})
