"""Reading the latest frame from a camera or a network stream, with automatic reconnection."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass

import av

from aeroact import limits
from aeroact.addresses import split_address
from aeroact.errors import AeroactError
from aeroact.params import Rate
from aeroact.video.frame_buffer import create_frame_buffer, get_orientation
from aeroact.video.live_source import OPEN_TIMEOUT, READ_TIMEOUT, LiveSource, is_sdp_path
from aeroact.video.reader import Frame, FrameSampler

_MIN_BACKOFF, _MAX_BACKOFF = 0.25, 1.5  # the maximum plus the wait for a key frame must stay well under 5 s
_LISTENER_BACKOFF = 0.02  # a sender that finds the port closed loses its first key frame, or exits
_MAX_BACKLOG_SECONDS = 0.5
_TIMEOUT_REASON = "timed out waiting for a frame"


def is_live_source(source: object) -> bool:
    """Return whether `source` is an SDP file, an address or a camera index. An existing path is neither of the last."""
    if not isinstance(source, str | os.PathLike):
        return isinstance(source, int)
    text = str(source)
    if re.match(r"\w+://", text) or is_sdp_path(text):
        return True
    is_index = isinstance(source, str) and text.isdecimal()
    return (is_index or bool(split_address(text))) and not os.path.exists(text)  # noqa: PTH110 - accepts a long name


@dataclass(frozen=True)
class StreamInterruption:
    """The source has stopped delivering frames, for `reason`."""

    reason: str


@dataclass(frozen=True)
class LiveFrame(Frame):
    """A frame whose `time` counts from the reader's creation. `arrival_time` is `time.monotonic` at its last packet."""

    arrival_time: float


@dataclass(frozen=True)
class _ReceivedPacket:
    packet: "av.Packet[av.VideoStream]"
    decoder: av.VideoCodecContext
    arrival_time: float
    has_timestamp: bool


class StreamReader:
    """Reads the URL, SDP file or camera index `source`. A thread only receives packets; decoding is on demand."""

    def __init__(self, source: str | int) -> None:
        self._source = LiveSource.from_argument(str(source))
        self.name = self._source.name
        self._condition = threading.Condition()
        self._packets: list[_ReceivedPacket] = []
        self._failure: StreamInterruption | AeroactError | None = None
        self._start_time, self._time_offset = time.monotonic(), 0.0
        self._last_time, self._last_arrival_time = -1.0, 0.0
        self._frame_count = 0

    @property
    def current_time(self) -> float:
        """The current time in seconds, on the clock of `LiveFrame.time`."""
        return max(time.monotonic() - self._start_time, self._last_time)

    def iter_frames(self, rate: Rate, stop: threading.Event) -> Iterator[LiveFrame | StreamInterruption]:
        """Yield at most `rate` frames per second, and one `StreamInterruption` per outage, until `stop` is set."""
        closed, sampler = threading.Event(), FrameSampler(rate)
        receiver = threading.Thread(target=self._run_receiver, args=[closed], daemon=True)
        receiver.start()
        deadline, is_interrupted = time.monotonic() + OPEN_TIMEOUT + READ_TIMEOUT, False
        try:
            while not stop.is_set():
                with self._condition:
                    self._condition.wait_for(lambda: self._packets or self._failure, timeout=0.1)
                    packets, failure, self._packets, self._failure = self._packets, self._failure, [], None
                if isinstance(failure, AeroactError):
                    raise failure
                if frame := self._decode_latest_frame(packets):
                    deadline, is_interrupted = frame.arrival_time + READ_TIMEOUT, False
                    if sampler.should_process_frame(frame.time):
                        yield frame
                elif time.monotonic() > deadline:
                    failure = failure or StreamInterruption(_TIMEOUT_REASON)
                if failure and not is_interrupted:
                    is_interrupted = True
                    yield failure
        finally:
            closed.set()
            receiver.join(0.5)

    def _decode_latest_frame(self, packets: list[_ReceivedPacket]) -> LiveFrame | None:
        frame = None
        for received in packets:
            with suppress(av.FFmpegError):  # a corrupt packet; if all are corrupt, the read timeout expires
                for frame in received.decoder.decode(received.packet):
                    self._frame_count += 1
                    self._advance_clock(frame, received)
        if frame is None:
            return None
        limits.check_frame_size(self.name, frame.width, frame.height)
        buffer = create_frame_buffer(frame, (frame.width, frame.height), get_orientation(frame))
        return LiveFrame(self._frame_count - 1, self._last_time, buffer, self._last_arrival_time)

    def _advance_clock(self, frame: av.VideoFrame, received: _ReceivedPacket) -> None:
        """Map the sender's timestamp of `frame`, which is free of network jitter, onto one continuous clock."""
        elapsed = received.arrival_time - self._start_time
        has_timestamp = received.has_timestamp and frame.pts is not None
        timestamp = float((frame.pts or 0) * (received.packet.time_base or 0)) if has_timestamp else elapsed
        step = timestamp + self._time_offset - self._last_time
        arrival_step = received.arrival_time - self._last_arrival_time
        if self._last_time < 0 or step <= 0 or abs(step - arrival_step) > READ_TIMEOUT / 2:
            self._time_offset = max(elapsed, self._last_time + 1e-3) - timestamp
        self._last_time, self._last_arrival_time = timestamp + self._time_offset, received.arrival_time

    def _run_receiver(self, closed: threading.Event) -> None:
        backoff = _MIN_BACKOFF
        while not closed.is_set():
            connect_time = time.monotonic()
            failure: StreamInterruption | AeroactError = StreamInterruption("end of stream")
            try:
                self._receive_packets(closed)
            except (av.ExitError, TimeoutError):
                failure, backoff = StreamInterruption(_TIMEOUT_REASON), 0  # the timeout was the delay
            except AeroactError as error:
                failure = error
            except Exception as error:  # this thread must survive any error, whose full message may contain the URL
                failure = StreamInterruption(getattr(error, "strerror", None) or type(error).__name__)
            with self._condition:
                self._failure = failure
                self._condition.notify()
            if time.monotonic() - connect_time > 2 * OPEN_TIMEOUT:
                backoff = min(backoff, _MIN_BACKOFF)
            closed.wait(min(backoff, _LISTENER_BACKOFF) if self._source.is_listener else backoff)
            backoff = min(max(2 * backoff, _MIN_BACKOFF), _MAX_BACKOFF)

    def _receive_packets(self, closed: threading.Event) -> None:
        with closing(self._source.iter_packets(closed)) as packets:
            arrival_time = None
            for packet, decoder, has_timestamp in packets:
                previous_time, arrival_time = arrival_time, time.monotonic()
                if closed.is_set():
                    return
                if previous_time and arrival_time - previous_time >= READ_TIMEOUT:
                    raise TimeoutError  # on a timeout, FFmpeg flushes a stale packet
                if packet.size:
                    self._enqueue_packet(_ReceivedPacket(packet, decoder, arrival_time, has_timestamp))

    def _enqueue_packet(self, received: _ReceivedPacket) -> None:
        with self._condition:
            backlog = received.arrival_time - self._packets[0].arrival_time if self._packets else 0
            if backlog > _MAX_BACKLOG_SECONDS and received.packet.is_keyframe:  # it depends on no earlier packet
                self._packets = []
            self._packets.append(received)
            self._condition.notify()
