"""Increasing frame times from timestamps that have outliers, restarts or missing values."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Generic, TypeVar

import numpy as np

from aeroact.skeleton.poses import Array

T = TypeVar("T")

TIME_TOLERANCE = 1e-4
_LOOKAHEAD_FRAMES = 32  # a longer run of late timestamps counts as a gap
_MAX_REORDER_DISTANCE = 32  # frames between decoding and presentation order
_MAX_JITTER = 0.25  # seconds; a larger step backwards is a restart
_MAX_GAP = 3600.0  # seconds; a larger step forwards is a restart, as in FFplay
_MAX_EDGE_GAP = 1.0  # seconds after the first frame or before the last, where no other frame can expose an outlier
_MAX_RESIDUAL = 0.25  # the fraction of a jump that may remain when the timestamps return from it


class FrameClock(Generic[T]):
    """Assigns times to `frames`, which are pairs of a timestamp in seconds, or None, and a value.

    `frame_rate` is nominal. Set `has_discontinuities` for a format whose timestamps can jump, such as MPEG-TS.
    """

    def __init__(self, frames: Iterable[tuple[float | None, T]], frame_rate: float, has_discontinuities: bool) -> None:
        self._frames, self._period, self._has_discontinuities = iter(frames), 1 / frame_rate, has_discontinuities
        self._lookahead: deque[tuple[float | None, T]] = deque()
        self._offsets: deque[float] = deque(maxlen=_LOOKAHEAD_FRAMES)  # time minus timestamp; the last is current
        self._time = 0.0

    def __iter__(self) -> Iterator[tuple[float, T]]:
        """Yield each value with its time in seconds since the first."""
        is_first = True
        while frame := self._lookahead.popleft() if self._lookahead else next(self._frames, None):
            timestamp, value = frame
            if timestamp is not None and self._offsets:
                self._time = self._compute_time(timestamp)
            else:
                self._time += 0 if is_first else self._period
                if timestamp is not None:
                    self._offsets.append(self._time - timestamp)
            is_first = False
            yield self._time, value

    def _compute_time(self, timestamp: float) -> float:
        time, expected = timestamp + self._offsets[-1], self._time + self._period
        if TIME_TOLERANCE < time - self._time < 1.5 * self._period:
            return time
        offset = min(self._offsets, key=lambda offset: abs(timestamp + offset - expected))
        if abs(timestamp + offset - expected) < min(_MAX_RESIDUAL * abs(time - expected), 3 * self._period):
            self._offsets.append(offset)  # what looked like a restart was a run of outliers
            time = timestamp + offset
        step = time - self._time
        if step > TIME_TOLERANCE and (outlier_step := self._interpolate_outlier(time)):
            return self._time + outlier_step
        is_edge = self._has_discontinuities and not (self._time and self._lookahead)
        if not -_MAX_JITTER < step < (max(_MAX_EDGE_GAP, 10 * self._period) if is_edge else _MAX_GAP):
            self._offsets.append(expected - timestamp)
            return expected
        return time if step > TIME_TOLERANCE else expected

    def _interpolate_outlier(self, time: float) -> float | None:
        """Return the step to the frame at `time` if later frames jump back to the earlier clock, else None."""
        self._lookahead.extend(islice(self._frames, _LOOKAHEAD_FRAMES - len(self._lookahead)))
        tolerance = _MAX_RESIDUAL * (time - self._time - self._period)
        candidates, previous_timestamp, has_jumped_back = [], time - self._offsets[-1], False
        for distance, (timestamp, _) in enumerate(self._lookahead, 2):
            if timestamp is not None:
                has_jumped_back |= timestamp <= previous_timestamp + TIME_TOLERANCE
                previous_timestamp = timestamp
                for offset in self._offsets if has_jumped_back else ():
                    elapsed = timestamp + offset - self._time
                    if elapsed > TIME_TOLERANCE and (residual := abs(elapsed - distance * self._period)) < tolerance:
                        candidates.append((residual, min(elapsed / distance, self._period)))
        return min(candidates)[1] if candidates else None


def has_consistent_order(pts: Array, has_b_frames: bool) -> bool:
    """Return whether sorting `pts`, which are in decoding order, gives the order in which frames are displayed."""
    order = np.argsort(pts)
    steps, delays = np.diff(pts[order]), np.arange(len(pts)) - order
    if not steps.all() or np.abs(delays).max() > (_MAX_REORDER_DISTANCE if has_b_frames else 0):
        return False
    if not delays.any():
        return True
    # An outlier among reordered frames leaves a hole, and lands between two other frames or beyond the last.
    steps = steps / np.median(steps)
    is_intruder = steps < 0.55
    is_intruder[-1] |= steps[-1] > 1.5 and delays[-1] > 0
    is_near_intruder = np.convolve(is_intruder, np.ones(2 * _MAX_REORDER_DISTANCE + 1))[_MAX_REORDER_DISTANCE:]
    return not is_near_intruder[: len(steps)][steps > 1.9].any()
