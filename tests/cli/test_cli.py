import json
import shutil
import sys
from importlib.metadata import version

import numpy as np
import polars as pl
import pytest

import aeroact
from aeroact.video.reader import VideoReader
from tests.support.projects import ROOT, run_command
from tests.support.synthetic_video import render_action, write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """A clip that the model has not seen: two seconds upright, then two leaning."""
    frames = [*render_action("stand", seed=50, seconds=2, fps=30), *render_action("lean", seed=50, seconds=2, fps=30)]
    return write_video(tmp_path_factory.mktemp("clip") / "new clip.mp4", frames, fps=30)


@pytest.fixture
def bundle(project):
    return project.directory / "data/bundle"


def test_recognize_prints_timed_actions_and_draws_them(clip, bundle, project, tmp_path):
    result = run_command(
        "aeroact", "recognize", clip, "--model", bundle, "--video", tmp_path / "out.mp4", env=project.env
    )
    first, second = map(json.loads, result.stdout.splitlines())
    assert list(first) == ["type", "id", "clip", "track", "label", "start", "end", "score", "box"]
    assert [(e["id"], e["clip"], e["track"], e["label"]) for e in (first, second)] == [
        (1, "new clip.mp4", 1, "stand"),
        (2, "new clip.mp4", 1, "lean"),
    ]
    np.testing.assert_allclose([first["start"], first["end"], second["start"], second["end"]], [0, 2, 2, 4], atol=0.7)
    with VideoReader(clip) as original, VideoReader(tmp_path / "out.mp4") as annotated:
        pairs = list(zip(original.iter_frames(), annotated.iter_frames(), strict=True))
    assert all(a.time == pytest.approx(b.time) for a, b in pairs)
    assert all((np.abs(a.image.astype(int) - b.image) > 60).mean() > 0.005 for a, b in pairs)


def test_file_store_and_single_frames_give_same_events(clip, bundle, tmp_path):
    from_file = list(aeroact.recognize(clip, bundle))
    run_command("aeroact", "extract", clip, "--out", tmp_path / "store.parquet")
    recognizer = aeroact.Recognizer(bundle, clip=clip.name)
    with VideoReader(clip) as video:
        from_frames = [event for frame in video.iter_frames(15) for event in recognizer(frame.image, frame.time)]
    assert len(from_file) == 2
    assert list(aeroact.recognize(tmp_path / "store.parquet", bundle)) == from_file
    for actual, expected in zip(from_frames + recognizer.finish(), from_file, strict=True):  # RGB rounding differs
        assert (actual.label, actual.track) == (expected.label, expected.track)
        assert (actual.start, actual.end) == pytest.approx((expected.start, expected.end), abs=0.21)


def test_extract_names_and_skips_damaged_video(clip, tmp_path):
    (tmp_path / "bad.mp4").write_bytes(b"\0" * 5000)
    result = run_command(
        "aeroact", "extract", tmp_path / "bad.mp4", clip, "--out", tmp_path / "store.parquet", "--rate", "all"
    )
    assert f"skipped {tmp_path / 'bad.mp4'}" in result.stderr
    table = pl.read_parquet(tmp_path / "store.parquet")
    assert table["clip"].unique().to_list() == ["new clip.mp4"]
    assert table["frame"].to_list() == list(range(120))


def test_extract_keeps_videos_with_same_name_apart(project, tmp_path):
    videos = [project.data / "lean/0.mp4", project.data / "stand/0.mp4"]
    aeroact.extract(videos, tmp_path / "store.parquet")
    assert pl.read_parquet(tmp_path / "store.parquet")["clip"].n_unique() == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("extract missing.mp4 --out o.parquet", "missing.mp4: no such file"),
        ("extract notes.txt --out o.parquet", "notes.txt: not a video"),
        ("extract empty --out o.parquet", "empty: is a directory"),
        ("extract a.mp4 --out a.mp4", "must end in .parquet"),
        ("extract a.mp4 --out o.parquet --rate 0", "--rate: '0'"),
        ("recognize a.mp4 --model empty", "empty: not a bundle"),
        ("recognize notes.txt --model bundle", "notes.txt: not a video"),
        ("recognize notes.parquet --model bundle", "notes.parquet: not a skeleton store"),
        ("recognize a.mp4 --model bundle --video a.mp4", "would overwrite its source"),
        ("recognize a.mp4 --model bundle --video out.gif", "out.gif: the name of an output video"),
        ("recognize a.mp4 --model bundle --video a.mp4 --overwrite", "would overwrite its source"),
        ("recognize a.mp4 --model bundle --video notes.mp4", "notes.mp4: exists; choose another name"),
        ("extract a.mp4 --out notes.parquet", "notes.parquet: exists; choose another name"),
        ("quantise a.mp4 --out notes.onnx", "notes.onnx: exists; choose another name"),
        ("recognize notes.parquet --mirror", "`mirror` requires a video"),
        ("recognize a.mp4 --class swimmer", "`classes` requires `detector`"),
        ("recognize a.mp4 --keypoints notes.txt", "notes.txt: not an ONNX model"),
        ("quantise a.mp4 --out o.pt", "must end in .onnx"),
        ("init new --data empty", "empty: contains neither labels.csv nor"),
        ("init new --data missing", "missing: no such file or directory"),
        ("init new --data empty --format avi", "dataset: format: Input should be"),
        ("upgrade empty", "empty: not an aeroact project"),
        ("init .", "is not an empty directory"),
    ],
)
def test_invalid_input_gives_one_line_and_changes_nothing(
    clip, gesture_bundle, pose_pipeline, tmp_path, command, message
):
    shutil.copy(clip, tmp_path / "a.mp4")
    (tmp_path / "bundle").symlink_to(gesture_bundle)
    (tmp_path / "empty").mkdir()
    for name in ("notes.txt", "notes.parquet", "notes.mp4", "notes.onnx"):
        (tmp_path / name).write_text("Not a video.\n" * 500)
    sizes = {path: path.stat().st_size for path in tmp_path.iterdir()}
    result = run_command("aeroact", *command.split(), cwd=tmp_path, check=False)
    [line] = result.stderr.splitlines()
    assert (result.returncode, result.stdout) == (1, "")
    assert message in line
    assert {path: path.stat().st_size for path in tmp_path.iterdir()} == sizes


def test_recognize_moves_library_output_to_standard_error(gesture_bundle):
    script = """import atexit, os, aeroact.cli, aeroact.engines.engine as engine
run_engine = engine.Engine.__call__
engine.Engine.__call__ = lambda *args: print("from Python") or os.write(1, b"from C\\n") and run_engine(*args)
atexit.register(print, "at exit")
aeroact.cli.main()"""
    store = ROOT / "tests/golden/skeletons.parquet"
    result = run_command(sys.executable, "-c", script, "recognize", store, "--model", gesture_bundle)
    assert {json.loads(line)["clip"] for line in result.stdout.splitlines()} == {"two people.mp4", "hazy.mp4"}
    assert {"from Python", "from C", "at exit"} == set(result.stderr.splitlines())


def test_version_option_prints_package_version():
    assert run_command("aeroact", "--version").stdout == f"aeroact {version('aeroact')}\n"


def test_cli_import_loads_no_heavy_library():
    script = "import sys, aeroact.cli; print(*{'numpy', 'cv2', 'av', 'polars', 'pydantic', 'flask'} & set(sys.modules))"
    assert run_command(sys.executable, "-c", script).stdout.strip() == ""
