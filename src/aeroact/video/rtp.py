"""RTP without a session description: detecting the payload, and extracting H.264 (RFC 6184) and H.265 (RFC 7798).

FFmpeg needs the codec before it opens the socket, so it would lose the packets that identify the codec, and with them
the first key frame.
"""

import re
import struct
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain
from typing import Any

import av

_HEADER = struct.Struct(">BBHII")
_START_CODE = b"\0\0\1"
_TIME_BASE = Fraction(1, 90000)
_RTCP_TYPES = range(64, 96)  # RFC 5761
_MAX_SEQUENCE_STEP = 64  # between two packets that identify a stream as RTP
_MAX_REORDER_SECONDS = 0.1
_SENDER_TIMEOUT = 0.5  # seconds without a packet, after which another sender replaces the current one
_MAX_FRAME_BYTES = 2**25
_PARAMETER_SET_PATTERNS = {
    "h264": re.compile(rb"\0\0\x01[\x27\x47\x67][\x42\x4d\x58\x64\x6e\x7a\xf4]"),  # an SPS and its profile
    "hevc": re.compile(rb"\0\0\x01\x40\x01..\xff\xff", re.DOTALL),  # a VPS and its reserved bits
}
_KEY_FRAME_PATTERNS = {
    "h264": re.compile(rb"\0\0\x01[\x25\x45\x65]"),
    "hevc": re.compile(rb"\0\0\x01[\x20\x22\x24\x26\x28\x2a]"),
}


@dataclass(frozen=True)
class RtpPacket:
    """One RTP packet. `stream_id` is its SSRC and payload type, and `is_frame_end` its marker bit."""

    stream_id: tuple[int, int]
    sequence_number: int
    timestamp: int
    is_frame_end: bool
    payload: bytes

    @staticmethod
    def from_datagram(datagram: bytes) -> "RtpPacket | None":
        """Return the packet in `datagram`, or None if it has no RTP header or no payload."""
        if len(datagram) <= _HEADER.size or datagram[0] >> 6 != 2 or datagram[1] & 127 in _RTCP_TYPES:
            return None
        flags, marked_type, sequence_number, timestamp, ssrc = _HEADER.unpack_from(datagram)
        start = _HEADER.size + 4 * (flags & 15)
        if flags & 16:  # a header extension
            start += 4 + 4 * int.from_bytes(datagram[start + 2 : start + 4], "big")
        payload = datagram[start : len(datagram) - (datagram[-1] if flags & 32 else 0)]
        return RtpPacket((ssrc, marked_type & 127), sequence_number, timestamp, marked_type > 127, payload)

    @property
    def is_mpegts(self) -> bool:
        """Whether the payload consists of whole MPEG-TS packets."""
        return len(self.payload) % 188 == 0 and set(self.payload[::188]) == {0x47}

    def detect_codec(self) -> str | None:
        """Return FFmpeg's name of the payload's format, if the payload is MPEG-TS or has a parameter set."""
        if self.is_mpegts:
            return "mpegts"
        patterns = _PARAMETER_SET_PATTERNS.items()
        return next((codec for codec, pattern in patterns if pattern.search(_unpack_units(self.payload, codec))), None)


def _subtract_wrapped(first: int, second: int, bit_count: int) -> int:
    """Return the signed difference between two counters of `bit_count` bits."""
    half_range = 1 << (bit_count - 1)
    return (first - second + half_range) % (2 * half_range) - half_range


def is_rtp(datagrams: Iterable[bytes]) -> bool:
    """Return whether two of `datagrams` are nearby packets of one RTP stream. One header can match by chance."""
    last_numbers: dict[tuple[int, int], int] = {}
    for packet in filter(None, map(RtpPacket.from_datagram, datagrams)):
        last_number = last_numbers.get(packet.stream_id, packet.sequence_number)
        if 0 < abs(_subtract_wrapped(packet.sequence_number, last_number, 16)) <= _MAX_SEQUENCE_STEP:
            return True
        last_numbers[packet.stream_id] = packet.sequence_number
    return False


def iter_stream_packets(first: RtpPacket, datagrams: Iterator[bytes], unread: deque[bytes]) -> Iterator[RtpPacket]:
    """Yield `first` and the later packets of its stream in `datagrams`, in sequence and without duplicates.

    When another sender has replaced that stream, return with the new sender's datagrams in `unread`.
    """
    pending, expected_number = {first.sequence_number: first}, first.sequence_number
    other_datagrams: list[bytes] = []
    last_time = gap_time = time.monotonic()
    for datagram in chain([b""], datagrams):
        now, packet = time.monotonic(), RtpPacket.from_datagram(datagram)
        is_same_stream = packet and packet.stream_id == first.stream_id
        if packet and is_same_stream and _subtract_wrapped(packet.sequence_number, expected_number, 16) >= 0:
            gap_time = gap_time if pending else now
            pending[packet.sequence_number], last_time = packet, now
            other_datagrams.clear()
        elif datagram:
            other_datagrams.append(datagram)
            if now - last_time > _SENDER_TIMEOUT:
                unread.extendleft(reversed(other_datagrams))
                return
        while pending and (expected_number in pending or now - gap_time > _MAX_REORDER_SECONDS):
            if expected_number in pending:
                yield pending.pop(expected_number)
            expected_number = (expected_number + 1) % 2**16


def _unpack_units(payload: bytes, codec: str) -> bytes:
    """Return the NAL units or the fragment in `payload` as an Annex B byte stream of `codec`, h264 or hevc."""
    header_size, type_mask, type_shift, aggregation_type, fragment_type = (
        (1, 31, 0, 24, 28) if codec == "h264" else (2, 63, 1, 48, 49)
    )
    if len(payload) <= header_size:
        return b""
    unit_type = payload[0] >> type_shift & type_mask
    if unit_type == fragment_type:
        fragment_header, fragment = payload[header_size], payload[header_size + 1 :]
        first_byte = payload[0] & ~(type_mask << type_shift) | (fragment_header & type_mask) << type_shift
        is_first_fragment = fragment_header > 127
        return _START_CODE + bytes([first_byte]) + payload[1:header_size] + fragment if is_first_fragment else fragment
    if unit_type != aggregation_type:
        return _START_CODE + payload
    units, offset = b"", header_size
    while size := int.from_bytes(payload[offset : offset + 2], "big"):
        units += _START_CODE + payload[offset + 2 : offset + 2 + size]
        offset += 2 + size
    return units


def assemble_frames(packets: Iterable[RtpPacket], codec: str) -> Iterator["av.Packet[av.VideoStream]"]:
    """Yield an FFmpeg packet for each frame in the ordered `packets` of `codec`, h264 or hevc."""
    content, pts = bytearray(), 0
    for packet in packets:
        step = _subtract_wrapped(packet.timestamp, pts, 32)
        if content and step:  # the packet with the marker bit was lost
            yield _create_packet(content, pts, codec)
            content.clear()
        content += _unpack_units(packet.payload, codec)
        pts += step
        if packet.is_frame_end or len(content) > _MAX_FRAME_BYTES:
            yield _create_packet(content, pts, codec)
            content.clear()


def _create_packet(content: bytearray, pts: int, codec: str) -> "av.Packet[av.VideoStream]":
    packet: Any = av.Packet(len(content))  # allocated with the padding that decoders read
    packet.update(bytes(content))
    packet.pts, packet.time_base = pts, _TIME_BASE
    packet.is_keyframe = bool(_KEY_FRAME_PATTERNS[codec].search(content))
    return packet
