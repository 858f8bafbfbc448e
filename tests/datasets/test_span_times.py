"""The times of spans are checked against their videos before extraction."""

import numpy as np
import pytest

from aeroact import AeroactError
from aeroact.datasets.labels import span_times
from aeroact.datasets.manifest import Clip, Span
from aeroact.params import Params
from aeroact.project import paths
from aeroact.project.scaffold import create_project
from aeroact.stages import decode
from aeroact.utils.tables import write_table
from tests.support.label_tables import read_spans
from tests.support.synthetic_video import write_video


@pytest.fixture
def video_path(tmp_path):
    """Six seconds at 10 frames/s."""
    frames = np.random.default_rng(0).integers(0, 256, (60, 32, 32, 3), np.uint8)
    return write_video(tmp_path / "a.mp4", frames, fps=10)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("20,50", r"a.mp4: 'wave' starts at 20 s, but the video ends at 5.9 s \(frame numbers\?"),
        ("0,60", r"ends at 60 s, .*frame numbers\?"),
        ("200,1500", r"milliseconds\?"),
        ("7.5,8", r"starts at 7.5 s, but the video ends at 5.9 s$"),
    ],
)
def test_create_project_rejects_times_outside_video(tmp_path, video_path, times, message):
    (tmp_path / "labels.csv").write_text(f"video,label,start,end\na.mp4,wave,{times}")
    with pytest.raises(AeroactError, match=message):
        create_project(tmp_path / "project", tmp_path, None)
    assert not (tmp_path / "project").exists()


def test_read_dataset_opens_bounded_number_of_videos(tmp_path, monkeypatch):
    opened_paths, open_container = [], span_times.open_container
    monkeypatch.setattr(span_times, "open_container", lambda path: opened_paths.append(path) or open_container(path))
    names = [f"{index}.mp4" for index in range(100)]
    (tmp_path / "labels.csv").write_text("\n".join(["video,label,end", *(f"{name},wave,5" for name in names)]))
    assert len(read_spans(tmp_path, names)) == 100
    assert len(opened_paths) == 8


def run_decode(directory, spans):
    clips = [Clip(span.clip, str(directory / span.clip), span.clip) for span in spans]
    write_table(paths.VIDEOS, clips)
    write_table(paths.SPANS, spans)
    decode.run(Params())


def test_decode_checks_times_of_intact_videos_only(tmp_path, video_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    content = video_path.read_bytes()
    (tmp_path / "truncated.mp4").write_bytes(content[: len(content) * 2 // 3])
    (tmp_path / "unreadable.mp4").touch()
    spans = [Span("a.mp4", "wave", 2, 8), Span("truncated.mp4", "wave", 50, 60), Span("unreadable.mp4", "wave", 50)]
    span_times.check_latest_spans(spans, tmp_path)
    run_decode(tmp_path, spans)
    assert "spans are cut at the end of their video: a.mp4 (8 s of 5.9 s)" in caplog.text
    with pytest.raises(AeroactError, match=r"frame numbers\?"):
        run_decode(tmp_path, [Span("a.mp4", "wave", 20, 50)])
