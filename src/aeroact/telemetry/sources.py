"""Finding a source's telemetry, and aligning it with the frames. Each reader is imported only where it is needed."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import av

from aeroact.errors import AeroactError
from aeroact.telemetry.mavlink_connection import Message, open_connection
from aeroact.telemetry.options import TelemetryOptions
from aeroact.telemetry.timeline import Timeline
from aeroact.video.container import open_container
from aeroact.video.file_types import is_photo_file

if TYPE_CHECKING:
    from aeroact.telemetry.locator import Locator

logger = logging.getLogger(__name__)

_HISTORY_SECONDS = 300  # of a live connection
_DURATION_TOLERANCE_SECONDS = 3
_MAX_LOG_SURPLUS_SECONDS = 30


@contextmanager
def open_locator(source: Path | str, options: TelemetryOptions, is_at_sea: bool = False) -> Iterator["Locator | None"]:
    """Yield the locator for `source`, a file or a live source's name, or None if it has no usable telemetry.

    `is_at_sea` implies `options.water`, without a warning if there is no telemetry.
    """
    with ExitStack() as stack:
        timeline, start_time = None, 0.0
        try:
            if options.address:
                timeline = stack.enter_context(_record_connection(options.address))
            elif isinstance(source, Path):
                timeline, start_time = _read_file_telemetry(source, options)
            if timeline is None and options.given_flags:
                raise AeroactError(f"{source}: has no telemetry to use with {', '.join(options.given_flags)}")
        except (AeroactError, OSError) as error:
            logger.warning("%s; continuing without positions", error)
        if timeline is None:
            yield None
        else:
            from aeroact.telemetry.locator import Locator

            yield Locator(timeline, replace(options, water=options.water or is_at_sea), start_time)


@contextmanager
def _record_connection(address: str) -> Iterator[Timeline]:
    """Yield a timeline on the clock `time.monotonic`, to which the messages from `address` are added."""
    from aeroact.telemetry.mavlink import MessageRecorder

    recorder, discard_time = MessageRecorder(address), time.monotonic()

    def record_message(message: Message) -> None:
        nonlocal discard_time
        recorder.add_message(message, now := time.monotonic())
        if now - discard_time > _HISTORY_SECONDS:
            recorder.timeline.discard_before(discard_time)
            discard_time = now

    with open_connection(address) as connection, connection.subscribe(record_message):
        if connection.failure:
            logger.warning("%s: cannot be opened (%s); retrying", address, connection.failure)
        yield recorder.timeline


def _read_file_telemetry(source: Path, options: TelemetryOptions) -> tuple[Timeline | None, float]:
    """Return the telemetry of `source`, and its time from which `telemetry_offset` counts."""
    if is_photo_file(source.name):
        from aeroact.telemetry.photos import read_photo_telemetry

        return read_photo_telemetry(source), 0
    sidecar_paths = (source.parent / f"{source.stem}{suffix}" for suffix in (".SRT", ".srt"))
    path = options.path or next(filter(Path.is_file, sidecar_paths), None)
    duration = creation_time = None
    if source.is_file():
        with open_container(source) as container:
            if path is None and container.streams.subtitles:
                from aeroact.telemetry.subtitles import read_embedded_subtitles

                return read_embedded_subtitles(container, str(source)), 0
            duration = container.duration and container.duration / av.time_base
            with suppress(ValueError):
                creation_time = datetime.fromisoformat(
                    container.metadata.get("creation_time", "").replace("Z", "+00:00")
                )
    if path is None:
        return None, 0
    if path.suffix.lower() == ".tlog":
        return _read_aligned_log(path, options, duration, creation_time)
    from aeroact.telemetry.subtitles import read_subtitle_file

    timeline = read_subtitle_file(path)
    end_time = timeline.coordinates.samples[-1][0]
    if options.telemetry_offset is None and duration and end_time > duration + _DURATION_TOLERANCE_SECONDS:
        message = "%s: lasts %.0f s, but the video %.0f s; if the video's start was cut off, pass --telemetry-offset"
        logger.warning(message, path, end_time, duration)
    return timeline, 0


def _read_aligned_log(
    path: Path, options: TelemetryOptions, duration: float | None, creation_time: datetime | None
) -> tuple[Timeline, float]:
    """Return the log at `path`, and its time at the start of a video of `duration` seconds from `creation_time`."""
    from aeroact.telemetry.mavlink import read_log

    timeline, start_time, end_time = read_log(path)
    if options.telemetry_offset is not None:
        return timeline, start_time
    advice = "pass --telemetry-offset with the seconds from the log's start to the video's"
    if creation_time and start_time - _DURATION_TOLERANCE_SECONDS <= creation_time.timestamp() <= end_time:
        offset = creation_time.timestamp() - start_time
        logger.info("%s: by its creation time, the video starts at %.1f s; if it does not, %s", path, offset, advice)
        timeline.time_error += 0.5  # MP4 stores whole seconds
        return timeline, creation_time.timestamp()
    if duration is None or (surplus := abs(end_time - start_time - duration)) > _MAX_LOG_SURPLUS_SECONDS:
        raise AeroactError(
            f"{path}: the video's start in this log of {end_time - start_time:.0f} s is unknown; {advice}"
        )
    logger.warning("%s: assuming that the log and the video start together; if they do not, %s", path, advice)
    timeline.time_error += surplus / 2
    return timeline, start_time
