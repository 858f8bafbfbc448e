"""RTP, SDP and RTMP sources, from real senders on loopback."""

import signal
import socket
import struct
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact.errors import AeroactError
from aeroact.video import live_source, rtp
from aeroact.video.live_source import LiveSource
from aeroact.video.stream import LiveFrame, StreamInterruption, StreamReader, is_live_source
from tests.support.programs import find_free_port, run_ffmpeg, run_rtmp_server, start_sender, wait_until

pytestmark = [pytest.mark.filterwarnings("error::DeprecationWarning:aeroact"), pytest.mark.xdist_group("stream")]

SIZES = (160, 120), (240, 136)
SDP = "v=0\nc=IN IP4 127.0.0.1\nm=video {port} RTP/AVP 96\na=rtpmap:96 H264/90000\n"
RTMP_URL = "rtmp://127.0.0.1:{port}/live/key"
# The source, the sender's URL, its codec and its format.
TRANSPORTS = {
    "h264_as_udp": ("udp://127.0.0.1:{port}", "rtp://127.0.0.1:{port}", "h264", "rtp"),
    "hevc_as_rtp": ("rtp://127.0.0.1:{port}", "rtp://127.0.0.1:{port}", "hevc", "rtp"),
    "mpegts_in_rtp": ("rtp://127.0.0.1:{port}", "rtp://127.0.0.1:{port}", "h264", "rtp_mpegts"),
    "unaligned_mpegts": ("udp://@127.0.0.1:{port}?fifo_size=5000", "udp://127.0.0.1:{port}", "h264", "mpegts"),
    "sdp": ("{directory}/stream.sdp", "rtp://127.0.0.1:{port}", "h264", "rtp"),
    "rtmp_server": (f"{RTMP_URL}?listen", RTMP_URL, "h264", "flv"),
    "rtmp_client": (*[f"{RTMP_URL}?user=pilot&pass=s3cr%40t"] * 2, "h264", "flv"),
}


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """One second of a test pattern for each codec and size, with the parameter sets before each key frame."""
    directory, paths = tmp_path_factory.mktemp("stream"), {}
    for codec, encoder in {"h264": "x264", "hevc": "x265"}.items():
        for width, height in SIZES:
            paths[codec, (width, height)] = path = directory / f"{codec}_{width}.mp4"
            options = ["-c:v", f"lib{encoder}", f"-{encoder}-params", "repeat-headers=1", "-tune", "zerolatency"]
            pattern = f"testsrc2=s={width}x{height}:r=25:d=1"
            run_ffmpeg("-f", "lavfi", "-i", pattern, *options, "-preset", "ultrafast", "-g", 5, path)
    return paths


@contextmanager
def collect_frames(source):
    """Yield a list, to which a thread appends each frame and interruption of `source`."""
    items, stop = [], threading.Event()
    frames = StreamReader(source).iter_frames("all", stop)
    thread = threading.Thread(target=deque, args=[map(items.append, frames), 0])
    thread.start()
    try:
        yield items
    finally:
        stop.set()
        thread.join()


def get_listening_hosts(port):
    sockets = psutil.Process().net_connections()
    return {item.laddr.ip for item in sockets if item.laddr and item.laddr.port == port and not item.raddr}


def wait_for_frame(items, size):
    """Wait for a new frame of `size` in `items`."""
    start = len(items)
    wait_until(lambda: any(isinstance(item, LiveFrame) and item.buffer.size == size for item in items[start:]))


def run_outage(transport, clips, directory):
    """Return the frames and interruptions, and the listening hosts, while a sender stalls and another replaces it."""
    port, (source, url, codec, format_name) = find_free_port(), TRANSPORTS[transport]
    (directory / "stream.sdp").write_text(SDP.format(port=port))
    with ExitStack() as stack:
        if transport == "rtmp_client":
            stack.enter_context(run_rtmp_server(port, directory))
        items, hosts = stack.enter_context(collect_frames(source.format(port=port, directory=directory))), set()
        for size in SIZES:
            hosts |= set() if transport == "rtmp_client" else wait_until(lambda: get_listening_hosts(port))
            with start_sender(clips[codec, size], url.format(port=port), "-c", "copy", "-f", format_name) as sender:
                wait_for_frame(items, size)
                if size == SIZES[0]:
                    sender.send_signal(signal.SIGSTOP)
                    wait_until(lambda: isinstance(items[-1], StreamInterruption))
                    time.sleep(0.2)  # the port is reopened after the interruption
        return list(items), hosts


@pytest.fixture(scope="module")
def outages(clips, tmp_path_factory):
    """The future of `run_outage` for each transport. They run concurrently, as each mostly waits for timeouts."""
    with ThreadPoolExecutor(len(TRANSPORTS)) as executor:
        return {name: executor.submit(run_outage, name, clips, tmp_path_factory.mktemp(name)) for name in TRANSPORTS}


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_stream_reader_reports_outage_and_resumes_at_new_size(outages, transport):
    items, hosts = outages[transport].result()
    sizes = [item.buffer.size if isinstance(item, LiveFrame) else None for item in items]
    assert None in sizes[sizes.index(SIZES[0]) : sizes.index(SIZES[1])]
    assert (np.diff([item.time for item in items if isinstance(item, LiveFrame)]) > 0).all()
    assert hosts <= {"127.0.0.1"}


@pytest.fixture(scope="module")
def datagrams(clips):
    """The datagrams that ffmpeg sends for the smaller clip, by codec and format."""
    captures = {}
    for codec, format_name in [("h264", "rtp"), ("hevc", "rtp"), ("h264", "mpegts")]:
        with socket.socket(type=socket.SOCK_DGRAM) as receiver:
            receiver.bind(("127.0.0.1", 0))
            port = receiver.getsockname()[1]
            url = f"rtp://127.0.0.1:{port}?rtcpport={port}&" if format_name == "rtp" else f"udp://127.0.0.1:{port}?"
            options = ["-c", "copy", "-f", format_name, *["-seq", 65530] * (format_name == "rtp")]
            run_ffmpeg("-i", clips[codec, SIZES[0]], *options, f"{url}pkt_size=1200")
            receiver.setblocking(False)
            captures[codec, format_name] = received = []
            with pytest.raises(BlockingIOError):
                while True:
                    received.append(receiver.recv(2048))
    return captures


def decode_datagrams(datagrams):
    """Return the frames that a UDP source decodes from `datagrams`."""
    packets = LiveSource.from_argument("udp://127.0.0.1:5600")._demux_datagrams(iter(datagrams))
    return [frame for packet, decoder, _ in packets if packet.size for frame in decoder.decode(packet)]


def assert_frames_match(frames, path):
    with av.open(path) as container:
        expected = [frame.to_ndarray() for frame in container.decode(video=0)]
    np.testing.assert_array_equal([frame.to_ndarray() for frame in frames], expected)


def add_header_fields(datagram):
    """Return the RTP `datagram` with a CSRC, a header extension and padding. Return RTCP unchanged."""
    if not rtp.RtpPacket.from_datagram(datagram):
        return datagram
    return b"\xb1" + datagram[1:12] + b"csrc\xbe\xde\0\1data" + datagram[12:] + b"\0\0\3"


@pytest.mark.parametrize("codec", ["h264", "hevc"])
@given(random=st.randoms(use_true_random=False), has_header_fields=st.booleans())
def test_rtp_gives_exact_frames_despite_reordering_duplicates_and_audio(
    clips, datagrams, codec, random, has_header_fields
):
    received = [add_header_fields(item) if has_header_fields else item for item in datagrams[codec, "rtp"]]
    for sequence_number in range(3):
        index = random.randrange(4, len(received) - 2)
        first, second = received[index : index + 2]
        audio = struct.pack(">BBHII", 128, 97, sequence_number, 0, 1) + b"opus"
        received[index : index + 2] = second, audio, first, second
    frames = decode_datagrams(received)
    assert_frames_match(frames, clips[codec, SIZES[0]])
    assert set(np.diff([frame.pts for frame in frames])) == {90000 // 25}


def test_rtp_recovers_at_key_frame_after_packet_loss(clips, datagrams, monkeypatch):
    monkeypatch.setattr(rtp, "_MAX_REORDER_SECONDS", -1)
    received = datagrams["h264", "rtp"]
    frames = decode_datagrams(received[:6] + received[7:])
    np.testing.assert_array_equal(frames[-1].to_ndarray(), decode_datagrams(received)[-1].to_ndarray())


def test_udp_source_detects_format_of_each_new_sender(clips, datagrams):
    def iter_datagrams():
        yield from datagrams["h264", "mpegts"]
        yield from datagrams["h264", "rtp"]
        time.sleep(0.6)
        yield from datagrams["hevc", "rtp"]

    frames = decode_datagrams(iter_datagrams())
    for index, codec in enumerate(["h264", "h264", "hevc"]):
        assert_frames_match(frames[25 * index : 25 * (index + 1)], clips[codec, SIZES[0]])


@given(st.lists(st.binary(max_size=40), max_size=8), st.sampled_from(["h264", "hevc"]), st.integers(128, 191))
def test_assemble_frames_accepts_malformed_payloads(payloads, codec, flags):
    datagrams = [struct.pack(">BBHII", flags, 224, 0, 0, 0) + payload for payload in payloads]
    list(rtp.assemble_frames(filter(None, map(rtp.RtpPacket.from_datagram, datagrams)), codec))


def test_udp_source_warns_about_rtp_without_parameter_sets(caplog, monkeypatch):
    monkeypatch.setattr(live_source, "OPEN_TIMEOUT", 0)
    monkeypatch.setattr(live_source.logger, "handlers", [caplog.handler])
    assert not decode_datagrams(struct.pack(">BBHII", 128, 96, index, 0, 0) + b"\x41slice" for index in range(8))
    assert "pass its SDP file" in caplog.text


def test_udp_source_reports_address_of_another_machine(monkeypatch):
    def bind(*_):
        raise OSError

    monkeypatch.setattr(socket.socket, "bind", bind)
    interruption = next(StreamReader("udp://127.0.0.2:5600").iter_frames("all", threading.Event()))
    assert interruption.reason.startswith("127.0.0.2 is not an address of this machine")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_sdp_source_keeps_only_address_and_format_of_video(tmp_path, encoding):
    lines = [
        *("v=0", "c=IN IP4 127.0.0.2", "a=control:http://127.0.0.1:1/", "m=audio 5002 RTP/AVP 0"),
        *("m=video 5600 RTP/AVP 96", "c=IN IP4 127.0.0.1", "  a=rtpmap:96 H264/90000", "a=control:file:a.mp4"),
        *("a=source-filter: incl IN IP4 * 127.0.0.1&localaddr=127.0.0.2", "m=video 5602 RTP/AVP 96"),
    ]
    (path := tmp_path / "a.SDP").write_bytes("\r\n".join(lines).encode(encoding))
    source = LiveSource.from_argument(str(path))
    assert (source.target.decode(), source.format_name) == (SDP.format(port=5600), "sdp")
    assert source.options == {"protocol_whitelist": "rtp,udp", "localaddr": "127.0.0.1"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "no such file"),
        ("#EXTM3U\nhttp://127.0.0.1:1/a.ts", "no RTP video stream"),
        ("ffconcat version 1.0\nfile a.mp4", "no RTP video stream"),
        (SDP.format(port=0), "no RTP video stream"),
        ("m=video 5600 RTP/AVP 96", "no address to listen on"),
    ],
)
def test_stream_reader_rejects_invalid_sdp_file(tmp_path, content, message):
    if content:
        (tmp_path / "a.sdp").write_text(content)
    with pytest.raises(AeroactError, match=rf"a\.sdp: {message}"):
        StreamReader(str(tmp_path / "a.sdp"))


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("rtp://127.0.0.1", "the port is missing"),
        ("udp://127.0.0.1:port", "invalid host or port"),
        ("rtmp://:1935/live?listen", "the host is missing"),
        ("rtmps://127.0.0.1/live?listen=1", "cannot be an encrypted server"),
        ("127.0.0.1:8554/main", "scheme is missing"),
    ],
)
def test_stream_reader_rejects_invalid_url(url, message):
    with pytest.raises(AeroactError, match=message):
        StreamReader(url)


@pytest.mark.parametrize(
    ("url", "target", "is_listener"),
    [
        ("RTMP://0.0.0.0/live/key", "rtmp://0.0.0.0/live/key", True),
        ("rtmps://127.0.0.1/live/key?a=b", "rtmps://127.0.0.1/live/key?a=b", False),
        ("rtsp://me:a/b#c?d@e f%40@127.0.0.1/a@2x", "rtsp://me:a%2Fb%23c%3Fd%40e%20f%40@127.0.0.1/a@2x", False),
        ("rtsp://localhost:9000/me@work/live.sdp", "rtsp://localhost:9000/me@work/live.sdp", False),
    ],
)
def test_live_source_parses_url(url, target, is_listener):
    source = LiveSource.from_argument(url)
    assert (source.target, source.is_listener) == (target, is_listener)


def test_is_live_source_prefers_existing_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert all(map(is_live_source, [0, "0", "a.sdp", Path("a.SDP"), "rtp://127.0.0.1:1", "me:x@localhost"]))
    for name in ("0", "me:x@localhost"):
        Path(name).touch()
    assert not any(map(is_live_source, ["0", Path("1"), "me:x@localhost", "clip@2x.mp4", "me@work/a.mp4", None]))
