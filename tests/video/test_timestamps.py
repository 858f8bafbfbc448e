"""Frame times of raw streams, live recordings, and files with faulty timestamps."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.video.reader import VideoReader
from aeroact.video.timestamps import FrameClock
from aeroact.video.writer import encode_jpeg
from tests.support.video_variants import encode_frames, read_frames

IMAGES = [np.full((32, 48, 3), 3 * index, np.uint8) for index in range(80)]
TIMES = np.arange(80) / 25


def compute_times(timestamps, has_discontinuities=False):
    return [time for time, _ in FrameClock([(timestamp, None) for timestamp in timestamps], 25, has_discontinuities)]


def write_with_shifted_pts(path, shifts, b_frame_count=0):
    """Write `IMAGES` to `path`, with the frame at each index in `shifts` late by that many seconds."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"g": "10", "bf": str(b_frame_count), "b_strategy": "0"})
        stream.codec_context.height, stream.codec_context.width = IMAGES[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000)
        for index, image in enumerate([*IMAGES, None]):
            if frame := None if image is None else av.VideoFrame.from_ndarray(image, "rgb24"):
                frame.pts, frame.time_base = 20_000 + 40 * index, Fraction(1, 1000)
            for packet in stream.encode(frame):
                packet.pts += round(1000 * shifts.get((packet.pts - 20_000) // 40, 0))
                packet.dts -= 15_000  # a muxer rejects a frame that is displayed before it is decoded
                container.mux(packet)
    return path


@given(st.dictionaries(st.integers(0, 79), st.floats(0.3, 1e5) | st.floats(-1e5, -0.3), max_size=4))
def test_clock_corrects_outliers_in_the_middle(shifts):
    timestamps = 7 + np.arange(-2, 83) / 25 + [shifts.get(index, 0) for index in range(-2, 83)]
    np.testing.assert_allclose(compute_times(timestamps), np.arange(85) / 25, atol=1e-6)


@pytest.mark.parametrize(("count", "shift"), [(30, 5), (10, 0.3), (30, -5), (60, -5), (60, 95_443)])
def test_clock_corrects_run_of_outliers(count, shift):
    timestamps = TIMES.copy()
    timestamps[10 : 10 + count] += shift
    np.testing.assert_allclose(compute_times(timestamps), TIMES, atol=1e-6)


@given(st.lists(st.floats(0.001, 600), max_size=60))
def test_clock_keeps_variable_frame_rate_and_gaps(steps):
    times = np.cumsum([0, *steps])
    np.testing.assert_allclose(compute_times(3 + times), times, atol=1e-6)


@given(st.lists(st.none() | st.floats(-1e6, 1e6) | st.sampled_from(TIMES.tolist()), max_size=60), st.booleans())
def test_clock_increases_for_any_timestamps(timestamps, has_discontinuities):
    times = compute_times(timestamps, has_discontinuities)
    assert len(times) == len(timestamps) and (np.diff(times) > 0).all()


def test_clock_keeps_gap_after_restart():
    segment = [0, 0.04, 0.08, 0.12, 2, 2.04, 2.08, 2.12]
    np.testing.assert_allclose(compute_times(segment + segment), [*segment, *np.add(segment, 2.16)], atol=1e-6)


def test_clock_does_not_drift_with_repeated_timestamps():
    np.testing.assert_allclose(compute_times(np.arange(80) // 4 * 4 / 25), TIMES, atol=1e-6)


@pytest.mark.parametrize("b_frame_count", [0, 3])
@pytest.mark.parametrize(
    ("name", "shifts"),
    [
        ("a.ts", {20: 5}),
        ("a.ts", {0: 5}),
        ("a.ts", {0: -5}),
        ("a.ts", {79: 5}),
        ("a.ts", {21: -5, 22: 9, 50: 700}),
        ("a.ts", {21: 0.3}),
        ("a.mkv", {70: 5}),
        ("a.mkv", {31: -0.5}),
    ],
)
def test_reader_corrects_timestamp_outliers(tmp_path, name, shifts, b_frame_count, caplog):
    frames = read_frames(write_with_shifted_pts(tmp_path / name, shifts, b_frame_count))
    np.testing.assert_allclose([frame.time for frame in frames], TIMES, atol=1e-3)
    assert "damaged" not in caplog.text


@pytest.mark.parametrize("name", ["a.ts", "a.mkv"])
def test_reader_keeps_gap(tmp_path, name):
    frames = read_frames(write_with_shifted_pts(tmp_path / name, dict.fromkeys(range(40, 80), 15)))
    np.testing.assert_allclose([frame.time for frame in frames], TIMES + 15 * (TIMES >= 1.6), atol=1e-3)


@pytest.mark.parametrize("offsets", [(0, 0, 0), (4000, 0, 9000), (95_442, 95_443, 95_444)], ids=str)
def test_reader_continues_time_across_concatenated_segments(tmp_path, offsets, caplog):
    path, content = tmp_path / "a.ts", b""
    for offset in offsets:  # the 33-bit clock wraps at 95,443.7 s
        content += encode_frames(path, IMAGES[:25], container_options={"output_ts_offset": str(offset)}).read_bytes()
    path.write_bytes(content)
    np.testing.assert_allclose([frame.time for frame in read_frames(path)], TIMES[:75], atol=1e-3)
    assert "damaged" not in caplog.text


def test_reader_warns_of_lost_transport_packet(tmp_path, caplog):
    images = list(np.random.default_rng(0).integers(0, 256, (20, 32, 48, 3), np.uint8))
    content = encode_frames(path := tmp_path / "a.ts", images, options={"qp": "1", "sc_threshold": "0"}).read_bytes()
    offset = len(content) // 376 * 188
    path.write_bytes(content[:offset] + content[offset + 3 * 188 :])
    with VideoReader(path) as video:
        list(video.iter_frames())
    assert "a.ts: damaged" in caplog.text


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.hevc", "libx265"), ("a.m2v", "mpeg2video")])
@pytest.mark.parametrize("frame_rate", [10, 60])
def test_reader_uses_stated_rate_of_raw_stream(tmp_path, name, codec, frame_rate, caplog):
    options = {"x265-params": "log-level=none"} if codec == "libx265" else None
    images = [np.zeros((128, 128, 3), np.uint8)] * 12  # x265 corrupts the heap with frames below its block size
    frames = read_frames(encode_frames(tmp_path / name, images, codec, options=options, frame_rate=frame_rate))
    np.testing.assert_allclose([frame.time for frame in frames], np.arange(12) / frame_rate, atol=1e-6)
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("name", ["a.mjpeg", "a.mjpg", "a.bin"])
def test_reader_reads_raw_mjpeg_and_warns_once_of_assumed_rate(tmp_path, name, caplog):
    noise = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    (tmp_path / name).write_bytes(encode_jpeg(noise) * 10)
    np.testing.assert_allclose([frame.time for frame in read_frames(tmp_path / name)], TIMES[:10], atol=1e-6)
    assert caplog.text.count(f"{name}: states no frame rate; assuming 25 frames/s") == 1


@pytest.mark.parametrize("name", ["a.jpg", "a.mpo", "a.mp4"])
def test_reader_rejects_photo_with_preview(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    (tmp_path / name).write_bytes(encode_jpeg(noise) + encode_jpeg(IMAGES[0]))
    with pytest.raises(AeroactError, match="not a video"):
        VideoReader(tmp_path / name)


@pytest.mark.parametrize("has_cluster_size", [True, False], ids=["ffmpeg", "browser"])
def test_reader_warns_of_live_webm_only_if_truncated(tmp_path, has_cluster_size, caplog):
    path = encode_frames(tmp_path / "a.webm", IMAGES[:20], "libvpx", container_options={"live": "1"})
    content = bytearray(path.read_bytes())
    if not has_cluster_size:
        offset = content.index(bytes.fromhex("1f43b675")) + 4
        content[offset : offset + 9 - content[offset].bit_length()] = bytes.fromhex("01ffffffffffffff")
    path.write_bytes(content)
    assert len(read_frames(path)) == 20
    assert "damaged" not in caplog.text
    path.write_bytes(content[:-5])
    read_frames(path)
    assert "a.webm: damaged" in caplog.text
