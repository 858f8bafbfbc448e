"""Variants of one clip in the codecs and containers that cameras and converters write."""

import av
import numpy as np

from aeroact.video.reader import VideoReader
from tests.support.programs import run_ffmpeg

_H264 = "-c:v libx264 -crf 16 -preset veryfast -g 12"
_HEVC = "-c:v libx265 -crf 16 -preset ultrafast -x265-params log-level=none:keyint=12"
VIDEO_VARIANTS = {
    "hevc.mov": _HEVC,
    "hevc-10-bit.MP4": f"{_HEVC} -pix_fmt yuv420p10le",
    "av1.mkv": "-c:v libaom-av1 -crf 20 -cpu-used 8 -usage realtime -g 12",
    "mjpeg.avi": "-c:v mjpeg -q:v 2",
    "h264.AVI": _H264,
    "mpeg4-with-b-frames.avi": "-c:v mpeg4 -q:v 2 -bf 2",
    "late-start.ts": f"{_H264} -output_ts_offset 4000",
    "late-start.mkv": f"{_H264} -output_ts_offset 12.5",
    "variable-rate.mp4": f"{_H264} -vf select=lt(t\\,2)+not(mod(n\\,2)) -fps_mode vfr",
    "odd-size.mkv": f"{_H264} -vf format=yuv444p,pad=iw+1:ih+3",
    "non-square-pixels.mp4": f"{_H264} -vf scale=240:240,setsar=4/3",
    "grey.mp4": f"{_H264} -pix_fmt gray",
    "fragmented.mp4": f"{_H264} -movflags frag_keyframe+empty_moov",
    "-полёт 1, 飛行 100%: a'b.mp4": _H264,
}
SPECIAL_VARIANTS = ["rotated.mp4", "with-other-streams.mov", "frames"]


def create_video_variant(source, directory, name):
    """Convert the video at `source` to the variant `name` in `directory`, and return its path."""
    path = directory / name
    if name == "rotated.mp4":
        run_ffmpeg("-i", source, "-vf", "transpose=clock", *_H264.split(), transposed := directory / "transposed.mp4")
        with av.open(transposed) as reader, av.open(path, "w") as writer:
            stream = writer.add_stream_from_template(reader.streams.video[0])
            stream.set_display_rotation(90)
            for packet in reader.demux():
                if packet.size:
                    packet.stream = stream
                    writer.mux(packet)
    elif name == "with-other-streams.mov":
        (subtitles := directory / "a.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS\n")
        inputs = ["-f", "lavfi", "-i", "sine=duration=6", "-i", subtitles, "-i", source]
        streams = "-map 0 -map 1 -map 2 -c:s mov_text -c:v copy -timecode 01:00:00:00"
        run_ffmpeg(*inputs, *streams.split(), path)
    elif name == "frames":
        path.mkdir()
        run_ffmpeg("-i", source, "-q:v", 2, path / "img%d.JPG")
        for sidecar_name in (".DS_Store", "._img1.JPG"):
            (path / sidecar_name).write_bytes(b"\0\5\26\7")
        (path / "fps.txt").write_text("30\n")
    else:
        run_ffmpeg("-i", source, *VIDEO_VARIANTS[name].split(), f"file:{path}")
    return path


def encode_frames(
    path, images, codec="libx264", pixel_format="yuv420p", options=None, frame_rate=25, configure=None, **open_options
):
    """Encode `images` to `path`, and return it. `configure` is called with the stream."""
    with av.open(path, "w", **open_options) as container:
        stream = container.add_stream(codec, frame_rate, options)
        stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
        stream.codec_context.pix_fmt = pixel_format
        stream.codec_context.thread_count = 2  # x264 encodes a slice per thread, by default one per CPU
        if configure:
            configure(stream)
        for image in images:
            image_format = "rgb24" if image.dtype == "uint8" else "gray16le" if image.ndim == 2 else "rgb48le"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, image_format)))
        container.mux(stream.encode())
    return path


def read_frames(path, **options):
    """Return all frames of the video at `path`, after checking that the labeller reads the same by seeking."""
    with VideoReader(path, **options) as video:
        frames = list(video.iter_frames())
    with VideoReader(path, **options) as video:
        min_seconds, timestamps = video.get_min_seconds(), video.read_timestamps()
        assert min_seconds <= timestamps[-1] + 1e-4
        np.testing.assert_allclose(timestamps, [frame.time for frame in frames], atol=1e-4)
        for index in (len(frames) - 1, len(frames) // 2, 0):
            frame = next(frame for frame in video.iter_frames_from(index, timestamps) if frame.index == index)
            assert np.array_equal(frame.image, frames[index].image)
    return frames
