"""Video files and image sequences as upright frames with their own timestamps."""

import logging
import math
import sys
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, repeat
from pathlib import Path

import numpy as np

from aeroact.errors import AeroactError
from aeroact.params import Rate
from aeroact.skeleton.poses import Array
from aeroact.utils.system import track_progress
from aeroact.video.container import DecodedFrame, VideoContainer
from aeroact.video.conversion import FrameConverter
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.images import ImageSequence
from aeroact.video.orientation import Orientation, read_orientation
from aeroact.video.prefetch import prefetch_items
from aeroact.video.skipping import FullDecodeRequiredError
from aeroact.video.timestamps import TIME_TOLERANCE, FrameClock

logger = logging.getLogger(__name__)

_PREFETCH_PIXELS, _PREFETCH_FRAME_RANGE = 8_000_000, (2, 8)  # the tracker also reads ahead
_CONTRAST_SAMPLE_COUNT = 16


@dataclass(frozen=True)
class Frame:
    """A decoded frame. `index` counts from 0, including skipped frames; `time` is in seconds since the first frame."""

    index: int
    time: float
    buffer: FrameBuffer

    @property
    def image(self) -> Array:
        """The upright RGB image [height, width, 3]."""
        return self.buffer.image


@dataclass(frozen=True)
class VideoPart:
    """The frames with `indices`, the first of which is at `start_time` seconds in `read_seekable_timestamps`."""

    indices: range
    start_time: float


_WHOLE_VIDEO = VideoPart(range(sys.maxsize), 0.0)


def _compute_interval_index(time: float, rate: float) -> int:
    return math.floor((time + 0.002) * rate)  # containers round timestamps, some to a millisecond


def warn_of_damage(path: Path, damage: str | None) -> None:
    """Log the `damage` of the video at `path`, if it has any."""
    if damage:
        logger.warning("%s: damaged (%s); only the readable frames were used", path, damage)


class FrameSampler:
    """Selects the first frame in each interval of 1 / `rate` seconds."""

    def __init__(self, rate: Rate) -> None:
        self._rate = rate
        self._last_interval = -math.inf

    def should_process_frame(self, time: float) -> bool:
        """Return whether the frame at `time` seconds is the first of its interval."""
        if self._rate == "all":
            return True
        interval = _compute_interval_index(time, self._rate)
        is_first, self._last_interval = interval > self._last_interval, interval
        return is_first


class VideoReader:
    """The video file or image sequence at `path`. Opening it fails unless its first frame can be decoded.

    With `mirror`, each frame is flipped horizontally after it has been oriented. `size`, `width` and `height` are those
    of the first frame. Later frames are resized to it, unless they have another aspect ratio.
    With `part`, `iter_frames` yields only those frames, with their indices and times in the whole video.
    """

    def __init__(
        self, path: Path, use_all_cores: bool = False, mirror: bool = False, part: VideoPart | None = None
    ) -> None:
        self.path, self.mirror, self._part = path, mirror, part or _WHOLE_VIDEO
        self.seconds = 0.0
        """The time of the last frame decoded so far."""
        self._thread_count = 0 if use_all_cores else None
        self._prefetched_frames: Generator[Frame, None, None] | None = None
        self._is_seekable = False
        first = self._open_source()
        self.frame_rate, self.nominal_duration = self._source.frame_rate, self._source.nominal_duration
        orientation = read_orientation(first.pixels) or Orientation()
        self.rotation = orientation.rotation
        sample_frames = partial(self._source.sample_frames, _CONTRAST_SAMPLE_COUNT)
        # A stream can state its orientation once, but each image has its own.
        self._converter = FrameConverter(mirror, sample_frames, Orientation() if path.is_dir() else orientation)
        self.width, self.height = self.size = self._converter.select_size(*first, orientation)

    def _open_source(self) -> DecodedFrame:
        """Open the source, and return its first frame, which is not consumed."""
        self._source = ImageSequence(self.path) if self.path.is_dir() else VideoContainer(self.path, self._thread_count)
        frames = self._source.decode_frames()
        first = next(frames, None)
        if first is None or first[1] is None:
            self._source.close()
            raise AeroactError(f"{self.path}: no frame can be decoded ({self.damage or 'the video stream is empty'})")
        self._decoded_frames: Iterable[tuple[float | None, DecodedFrame | None]] = chain([first], frames)
        self._start_time = first[0] or 0.0
        if self._part.start_time:
            self._decoded_frames = self._decode_part_frames()
        return first[1]

    def _decode_part_frames(self) -> Iterable[tuple[float | None, DecodedFrame | None]]:
        """Return the frames from the start of the part, or none, and damage, if seeking does not reach it."""
        start = self._start_time + self._part.start_time
        if frames := self._seek_frames(start):
            frames = dropwhile(lambda frame: frame[0] < start - TIME_TOLERANCE, frames)
            if (first := next(frames, None)) and first[0] < start + TIME_TOLERANCE:
                return chain([first], frames)
        self._source.damage = f"no frame at {self._part.start_time:.3f} s"
        return ()

    @property
    def damage(self) -> str | None:
        """Why part of the video could not be read. Final once the video has been read to its end."""
        return self._source.damage

    def get_min_seconds(self) -> float:
        """Return a lower bound of the last frame's time, from the container's index; 0 without an index.

        The duration in the header is no such bound: it can be wrong, and includes the audio.
        """
        timestamp = self._source.get_last_indexed_timestamp()
        return 0.0 if timestamp is None else max(0.0, timestamp - self._start_time)

    def read_timestamps(self) -> Array:
        """Read to the end, and return each frame's time. Frames are decoded only if the timestamps are unreliable."""
        if (timestamps := self.read_seekable_timestamps()) is not None:
            return timestamps
        self._reopen_source()
        return np.array([time for time, _ in self._iter_timed_frames()])

    def read_seekable_timestamps(self) -> Array | None:
        """Read to the end without decoding, and return each frame's time, or None if the timestamps are unreliable."""
        if (timestamps := self._source.read_timestamps()) is None:
            return None
        timestamps = timestamps[timestamps > self._start_time - TIME_TOLERANCE] - self._start_time
        clock = FrameClock(zip(timestamps.tolist(), repeat(None)), self.frame_rate, self._source.has_discontinuities)
        self._is_seekable = np.allclose([time for time, _ in clock], timestamps, 0, TIME_TOLERANCE)
        return timestamps if self._is_seekable else None

    def read_first_frame(self) -> Frame:
        """Return the first frame of a newly opened video."""
        return next(self._iter_sampled_frames("all"))

    def iter_frames(self, rate: Rate = "all") -> Iterator[Frame]:
        """Yield at most `rate` frames per second of video, which a background thread decodes ahead."""
        prefetch_count = np.clip(_PREFETCH_PIXELS // (self.width * self.height), *_PREFETCH_FRAME_RANGE)
        self._prefetched_frames = prefetch_items(self._iter_sampled_frames(rate), prefetch_count)
        yield from self._prefetched_frames
        if self._part is _WHOLE_VIDEO:  # after damage in a part, the caller reads the whole video
            warn_of_damage(self.path, self.damage)

    def estimate_frame_count(self, rate: Rate) -> int:
        """Return about how many frames `iter_frames(rate)` yields, or 0 if the file states no duration."""
        seconds = min(self.nominal_duration, len(self._part.indices) / self.frame_rate)
        return round(seconds * (self.frame_rate if rate == "all" else min(rate, self.frame_rate)))

    def iter_frames_with_progress(self, rate: Rate, show_progress: bool) -> Iterable[Frame]:
        """Return `iter_frames(rate)`, with a progress bar if `show_progress` is set."""
        frame_count = self.estimate_frame_count(rate) or None
        return track_progress(self.iter_frames(rate), self.path.name, "frame", frame_count, show_progress)

    def iter_frames_from(self, index: int, timestamps: Array) -> Iterator[Frame]:
        """Yield all frames from the last key frame at or before `index`. `timestamps` is from `read_timestamps`."""
        for time, frame in self._seek_timed_frames(float(timestamps[index])):
            yield self._create_frame(int(np.searchsorted(timestamps, time - TIME_TOLERANCE)), time, frame)

    def _seek_timed_frames(self, time: float) -> Iterator[tuple[float, DecodedFrame | None]]:
        if self._is_seekable and (frames := self._seek_frames(self._start_time + time)):
            return ((timestamp - self._start_time, frame) for timestamp, frame in frames)
        self._reopen_source()
        return self._iter_timed_frames()

    def _seek_frames(self, timestamp: float) -> Iterator[tuple[float, DecodedFrame | None]] | None:
        """Return the frames from a key frame at or before the container's `timestamp`, or None if seeking fails."""
        for margin in (0, 2, 16):  # some containers seek past the requested time
            if timestamp - margin > self._start_time:
                self._source.seek(timestamp - margin)
                frames = ((pts, frame) for pts, frame in self._source.decode_frames() if pts is not None)
                if (first := next(frames, None)) and first[0] < timestamp + TIME_TOLERANCE:
                    return chain([first], frames)
        return None

    def _iter_sampled_frames(self, rate: Rate) -> Generator[Frame, None, None]:
        if rate != "all" and rate < self.frame_rate and not self._part.start_time:
            self._enable_skipping(rate)
        next_index = 0
        while True:
            sampler = FrameSampler(rate)
            try:
                for index, (time, frame) in zip(self._part.indices, self._iter_timed_frames(), strict=False):
                    if sampler.should_process_frame(time) and index >= next_index:
                        yield self._create_frame(index, time, frame)
                        next_index = index + 1
                return
            except FullDecodeRequiredError:
                self._source.close()
                self._open_source()

    def _enable_skipping(self, rate: float) -> None:
        start_time = self._start_time

        def is_dropped(*timestamps: float) -> bool:
            return len({_compute_interval_index(timestamp - start_time, rate) for timestamp in timestamps}) == 1

        self._source.enable_skipping(is_dropped, start_time)

    def _iter_timed_frames(self) -> Iterator[tuple[float, DecodedFrame | None]]:
        for time, frame in FrameClock(self._decoded_frames, self.frame_rate, self._source.has_discontinuities):
            self.seconds = self._part.start_time + time
            yield self.seconds, frame

    def _create_frame(self, index: int, time: float, frame: DecodedFrame | None) -> Frame:
        if frame is None:  # it was skipped, but the clock has corrected its timestamp
            raise FullDecodeRequiredError
        return Frame(index, time, self._converter.create_buffer(*frame))

    def _reopen_source(self) -> None:
        self.close()
        self._open_source()

    def close(self) -> None:
        """Stop the decoding, which still runs if iteration ended early, and close the source."""
        if self._prefetched_frames:
            self._prefetched_frames.close()
        self._decoded_frames = ()
        self._source.close()

    def __enter__(self) -> "VideoReader":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
