"""Frames as they are displayed: orientation, shape, colour and contrast."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from aeroact.params import CONDITION_VIEWS
from aeroact.skeleton.poses import Tracks
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.images import list_numbered_images
from aeroact.video.reader import VideoReader
from aeroact.video.views import ViewTransform
from tests.support.programs import run_ffmpeg
from tests.support.synthetic_video import load_photo
from tests.support.video_variants import encode_frames, read_frames

IMAGE = cv2.blur(cv2.resize(load_photo(), (96, 64), interpolation=cv2.INTER_AREA), (5, 5))
GREY = cv2.normalize(cv2.cvtColor(IMAGE, cv2.COLOR_RGB2GRAY), None, -30, 285, cv2.NORM_MINMAX)
LOSSLESS = {"qp": "0"}


def compute_error(actual, expected):
    assert actual.shape == expected.shape
    return np.abs(actual.astype(int) - expected).mean()


def assert_regions_match_image(buffer):
    arguments = np.array([[1.0, 0, 8], [0, 1, -4]]), (64, 48), 114  # partly outside the frame
    assert compute_error(buffer.warp_region(*arguments), FrameBuffer(buffer.image).warp_region(*arguments)) < 4


def write_images(directory, images, suffix):
    for index, image in enumerate(images):
        cv2.imwrite(str(directory / f"{index}.{suffix}"), image)
    return directory


@pytest.mark.parametrize("is_flipped", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_reader_applies_display_matrix_and_mirror(tmp_path, degrees, is_flipped):
    def configure(stream):
        stream.set_display_rotation(degrees, hflip=is_flipped)

    path = encode_frames(tmp_path / "a.mp4", [IMAGE] * 2, options=LOSSLESS, configure=configure)
    expected = np.rot90(IMAGE, degrees // 90)[:, :: -1 if is_flipped else 1]
    buffer, mirrored = read_frames(path)[1].buffer, read_frames(path, mirror=True)[1].buffer
    assert compute_error(buffer.image, expected) < 3
    assert np.array_equal(mirrored.image, buffer.image[:, ::-1])
    assert np.array_equal(buffer.flip_horizontally().image, mirrored.image)
    assert_regions_match_image(buffer)
    assert_regions_match_image(mirrored)


def test_reader_rotates_by_any_angle_as_ffmpeg_does(tmp_path):
    path = encode_frames(tmp_path / "a.mp4", [IMAGE], configure=lambda stream: stream.set_display_rotation(20))
    run_ffmpeg("-i", path, tmp_path / "a.png")
    expected = np.asarray(Image.open(tmp_path / "a.png"))
    assert compute_error(read_frames(path)[0].image[16:-16, 16:-16], expected[16:-16, 16:-16]) < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_image_sequence_applies_exif_orientation_of_each_image(tmp_path, suffix):
    expected = []
    for index, orientation in enumerate([6, None, *range(1, 9)]):
        exif, image = Image.Exif(), Image.fromarray(IMAGE)
        if orientation:
            exif[274] = orientation
        image.save(tmp_path / f"{index}.{suffix}", exif=exif, **({} if suffix == "tif" else {"quality": 98}))
        reference = Image.fromarray(IMAGE)
        reference.getexif().update(exif)
        expected.append(np.asarray(ImageOps.exif_transpose(reference)))
    errors = [compute_error(frame.image, image) for frame, image in zip(read_frames(tmp_path), expected, strict=True)]
    assert max(errors) < 4


def write_segments(path, shapes):
    """Write five frames of each width, height and pixel aspect ratio in `shapes` to the MPEG-TS file `path`."""
    content = b""
    for width, height, ratio in shapes:

        def configure(stream, ratio=ratio):
            stream.codec_context.sample_aspect_ratio = Fraction(ratio)

        content += encode_frames(path, [cv2.resize(IMAGE, (width, height))] * 5, configure=configure).read_bytes()
    path.write_bytes(content)
    return path


def test_reader_resizes_only_frames_of_same_aspect_ratio(tmp_path):
    shapes = [(48, 64, 1), (96, 128, 1), (96, 64, 1), (192, 128, 1), (48, 64, 2), (48, 64, 1)]
    sizes = [frame.buffer.size for frame in read_frames(write_segments(tmp_path / "a.ts", shapes))]
    assert sizes == [(48, 64)] * 10 + [(96, 64)] * 15 + [(48, 64)] * 5


@pytest.mark.parametrize("name", CONDITION_VIEWS)
def test_view_follows_change_of_shape(tmp_path, name):
    tracks = Tracks.from_keypoints(np.arange(10) / 25, np.tile(np.float32([[10, 2], [30, 62]]), (10, 1, 1)))
    with VideoReader(write_segments(tmp_path / "a.ts", [(48, 64, 1), (96, 64, 1)])) as video:
        view = ViewTransform(name, 0, video.size, tracks)
        assert [view(frame).shape[1] for frame in video.iter_frames()] == [48] * 5 + [96] * 5


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084", "bt2020-10"])
def test_reader_converts_hdr_and_wide_gamut_to_bt709(tmp_path, transfer):
    image = IMAGE.copy()
    image[:32, :32], image[:32, 32:64] = (200, 70, 60), (70, 180, 90)
    image[32:, :32] = 255
    Image.fromarray(image).save(tmp_path / "a.png")
    conversion = f"format=gbrp,zscale=tin=bt709:pin=bt709:t={transfer}:m=bt2020nc:p=bt2020:r=tv:npl=203:agamma=0"
    tags = f"-color_trc {transfer} -colorspace bt2020nc -color_primaries bt2020 -qp 0".split()
    run_ffmpeg("-i", tmp_path / "a.png", "-vf", f"{conversion},format=yuv420p10le", *tags, tmp_path / "a.mov")
    buffer = read_frames(tmp_path / "a.mov")[0].buffer
    assert compute_error(buffer.image, image) < 5
    assert buffer.image[40:56, 8:24].min() > 250, "white must stay white if nothing is brighter"
    assert_regions_match_image(buffer)
    assert np.array_equal(buffer.flip_horizontally().image, buffer.image[:, ::-1])


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_reader_keeps_detail_in_hdr_highlights(tmp_path, transfer):
    levels = (195, 225, 255) if transfer == "arib-std-b67" else (150, 170, 192)  # from reference white to 1,000 cd/m²
    images = [np.full((16, 16, 3), level, np.uint8) for level in np.repeat(levels, 20)]
    options = {"qp": "0", "g": "1", "x264-params": f"transfer={transfer}"}
    path = encode_frames(tmp_path / "a.mkv", images, options=options)
    actual = [frame.image.mean() for frame in read_frames(path)[::20]]
    assert 225 < actual[0] < actual[1] - 1 < actual[2] - 2


@pytest.mark.parametrize(
    ("suffix", "dtype", "offset", "gain"),
    [
        ("tif", "u2", 7400, 4),
        ("png", "u2", 7400, 4),
        ("tif", "i2", -500, 4),
        ("tif", "f4", -10, 0.1),
        ("tif", "f8", 290, 0.1),
        ("mkv", "u2", 30_000, 2),
    ],
)
def test_reader_stretches_contrast_of_sensor_values(tmp_path, suffix, dtype, offset, gain):
    images = [(offset + gain * GREY.astype(float)).astype(dtype)] * 3
    if suffix == "mkv":
        path = encode_frames(tmp_path / "a.mkv", images, "ffv1", "gray16le")
    else:
        path = write_images(tmp_path, images, suffix)
    assert compute_error(read_frames(path)[1].image[..., 0], GREY) < 4


@pytest.mark.parametrize(("dtype", "values"), [("u2", [0, 65535]), ("f4", [np.nan, np.inf, -np.inf, -9999, 3e38])])
def test_contrast_ignores_dead_pixels_and_blank_first_frame(tmp_path, dtype, values):
    image = (7400 + 4 * GREY.astype(dtype)).astype(dtype)
    image[::7, ::7] = np.resize(values, image[::7, ::7].shape)
    image[:, :6] = values[0]
    frames = read_frames(write_images(tmp_path, [np.full_like(image, values[0]), image, image], "tif"))
    assert np.median(np.abs(frames[1].image[..., 0].astype(int) - GREY)) < 6


@pytest.mark.parametrize("is_video", [False, True])
def test_contrast_is_constant_when_warm_object_enters(tmp_path, is_video):
    images = [7400 + 4 * GREY.astype("u2") for _ in range(40)]
    for image in images[25:]:
        image[:16, :16] = 8600 + 20 * np.arange(16)
    path = encode_frames(tmp_path / "a.mkv", images, "ffv1", "gray16le") if is_video else tmp_path
    frames = read_frames(path if is_video else write_images(tmp_path, images, "png"))
    assert all(np.array_equal(frame.image[16:], frames[0].image[16:]) for frame in frames)
    assert np.ptp(frames[0].image) > 150 and np.ptp(frames[-1].image[:16, :16]) > 30


@pytest.mark.parametrize("pixel_format", ["yuv420p10le", "yuv444p16le", "gray10le", "gbrp16le"])
def test_reader_keeps_contrast_of_ordinary_high_bit_depth(tmp_path, pixel_format):
    image = 60 + (IMAGE if "gray" not in pixel_format else cv2.cvtColor(GREY, cv2.COLOR_GRAY2RGB)) // 3
    frames = read_frames(encode_frames(tmp_path / "a.mkv", [image], "ffv1", pixel_format))
    assert compute_error(frames[0].image, image) < 3


@pytest.mark.parametrize(
    ("suffix", "dtype", "gain"), [("png", "u2", 16), ("tif", "u2", 16), ("png", "u2", 257), ("tif", "f4", 1 / 255)]
)
def test_image_sequence_reads_colour_of_any_scale(tmp_path, suffix, dtype, gain):
    image = cv2.normalize(IMAGE, None, -30, 285, cv2.NORM_MINMAX)
    frames = read_frames(write_images(tmp_path, [(gain * image[..., ::-1].astype(dtype)).astype(dtype)] * 2, suffix))
    assert compute_error(frames[0].image, image) < 4


def test_reader_stretches_real_radiometric_image(tmp_path, real_data, capfd):
    for index in range(2):
        (tmp_path / f"{index}.tiff").symlink_to(real_data / "formats/radiometric.tiff")
    assert len(np.unique(read_frames(tmp_path)[0].image)) > 200
    assert "TIFF" not in capfd.readouterr().err


@pytest.mark.parametrize(
    "names",
    [
        "1700000000.0 1700000000.08 1700000000.16 1700000000.4 1700000000.48 1700000001.04",
        "1700000000.12 1700000000.2 1700000001 1700000001.3",
        "1700000000.80000000 1700000000.120000000 1700000001.0",
        "t0.0s t0.25s t0.5s t0.75s t1.0s t10.0s",
        "2024-05-01_12.30.05.04 2024-05-01_12.30.05.2 2024-05-01_12.30.05.24 2024-05-01_12.30.06.0",
        "img_1.1 img_1.2 img_1.9 img_1.10 img_1.11 img_2.1",
        "img_1.3 img_1.6 img_1.9 img_1.12 img_1.15",
        "img_1.01 img_1.99 img_1.100",
        "v1.2_0003 v1.2_0010 v1.11_0001",
    ],
)
def test_image_sequence_sorts_decimals_and_counters(tmp_path, names):
    for name in names.split():
        Image.fromarray(IMAGE).save(tmp_path / f"{name}.bmp")
    assert [file.stem for file in list_numbered_images(tmp_path)] == names.split()
    assert len(read_frames(tmp_path)) == len(names.split())
