"""Adding positions and snapshots to the results of a run, and passing them to its outputs."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from aeroact.api.frames import Recognizer
from aeroact.outputs.output import Output
from aeroact.outputs.snapshot_selector import SnapshotSelector
from aeroact.recognition.events import Event, Notice
from aeroact.telemetry.options import TelemetryOptions
from aeroact.telemetry.sources import open_locator
from aeroact.video.reader import Frame

if TYPE_CHECKING:
    from aeroact.telemetry.locator import Locator

Results = Iterator[Event | Notice]


class Publisher:
    """Passes one run's frames and events to `outputs`, with positions from `telemetry`. The model has `labels`.

    `is_at_sea` implies `telemetry.water`.
    """

    def __init__(
        self, outputs: Sequence[Output], telemetry: TelemetryOptions, labels: Sequence[str], is_at_sea: bool = False
    ) -> None:
        for output in outputs:
            output.check_labels(labels)
        self._outputs, self._telemetry, self._is_at_sea = outputs, telemetry, is_at_sea
        self._snapshots: SnapshotSelector | None = None
        self._is_live = False
        self.locator: Locator | None = None

    def run(self, results: Results, on_finish: Callable[[], None] | None) -> Results:
        """Open the outputs, yield `results`, finish the outputs, and call `on_finish` before closing them."""
        with ExitStack() as stack:
            for output in self._outputs:
                stack.enter_context(output)
            yield from results
            for output in reversed(self._outputs):
                output.finish()
            if on_finish:
                on_finish()

    @contextmanager
    def open_source(self, source: Path | str) -> Iterator[None]:
        """Open the telemetry of `source`, a file's path or a live source's name, for the frames of that source."""
        self._is_live = isinstance(source, str)
        self._snapshots = SnapshotSelector() if any(output.needs_snapshots for output in self._outputs) else None
        with open_locator(source, self._telemetry, self._is_at_sea) as self.locator:
            yield

    def publish_frame(self, recognizer: Recognizer, frame: Frame, delay: float | None = None) -> None:
        """Publish `frame`, the latest one of `recognizer`, which was ready `delay` seconds after its arrival."""
        if self.locator:
            self.locator.update(frame, recognizer.poses)
        if not self._outputs:
            return
        result = recognizer.get_frame_result(frame, delay, self.locator)
        if self._snapshots:
            self._snapshots.add_frame(result)
        for output in self._outputs:
            output.publish_frame(result)

    def publish_events(self, events: Iterable[Event | Notice]) -> Results:
        """Publish and yield `events`, each with its position and, from a live source, its wall time."""
        for event in events:
            snapshot = None
            if isinstance(event, Event):
                if self._snapshots and not event.update:
                    snapshot = self._snapshots.select_snapshot(event)
                if self.locator:
                    aircraft, position = self.locator.locate_track(event.track)
                    event = replace(event, aircraft=aircraft, position=position)
            if self._is_live:
                event = replace(event, wall_time=round(time.time(), 3))
            for output in self._outputs:
                output.publish_event(event, snapshot)
            yield event

    def publish_omission(self, clip: str, cause: str) -> None:
        """Publish that some or all of `clip` was not processed, for `cause`."""
        for output in self._outputs:
            output.publish_omission(clip, cause)
