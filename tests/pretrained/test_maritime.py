"""The shipped bundle `maritime`, on generated swimmers outside its training set."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import aeroact
from aeroact.api import publisher
from aeroact.datasets.manifest import Clip
from aeroact.datasets.readers.water_signals import create_water_clips, synthesise_water_clips
from aeroact.datasets.signals.book import ICAO_BOOK, read_book
from aeroact.deploy.build import build_bundle
from aeroact.params import NO_ACTION
from aeroact.recognition.bundle import Bundle
from aeroact.recognition.event_pipeline import EventPipeline
from aeroact.telemetry.sources import open_locator
from benchmarks.sea_footage import Pan
from tests.support.synthetic_sea import render_sea
from tests.support.synthetic_video import render_action, write_video

BUNDLE, BOOK_PATH = Bundle.from_name("maritime"), ICAO_BOOK.with_name("maritime.yaml")
BOOK = read_book(BOOK_PATH)


@pytest.fixture(scope="module")
def labelled_tracks():
    clips, spans = zip(
        *create_water_clips(BOOK, BOOK_PATH, [f"unseen-{n}" for n in range(90)], "test", None), strict=True
    )
    return [(span.label, track) for span, track in zip(spans, synthesise_water_clips(BOOK, clips, []), strict=True)]


def test_bundle_is_small_and_has_the_book_labels():
    assert sum(file.stat().st_size for file in BUNDLE.directory.iterdir()) <= 5_000_000
    assert BUNDLE.metadata.labels == sorted(BOOK.build_descriptions())


def test_every_swimmer_is_reported_and_most_actions_are_right(labelled_tracks):
    pipeline, counts = EventPipeline.from_bundle(BUNDLE), Counter()
    for label, track in labelled_tracks:
        events = list(pipeline.replay_clip("", track))
        assert events, label
        counts[label, next((event.label for event in events if event.label), NO_ACTION)] += 1
    assert all(counts[label, label] >= 9 for label in BUNDLE.metadata.labels), counts
    assert sum(count for (label, x), count in counts.items() if x not in (label, NO_ACTION)) <= 3, counts


def test_water_hides_more_of_upright_swimmer_than_of_floating_one(labelled_tracks):
    visibility = {
        name: np.mean([track.confidence[:, 11:].mean() for label, track in labelled_tracks if label == name])
        for name in ("drowning_suspected", "floating")
    }
    assert visibility["drowning_suspected"] < 0.5 < visibility["floating"]


def test_swimming_comes_from_motion_capture(unpack_dataset, tmp_path):
    library = unpack_dataset("cmu_mocap") / "cmu_mocap"
    (tmp_path / "126_10.bvh").symlink_to(next(library.rglob("126_10.bvh")))
    clips = [Clip(f"train-{2 + 6 * index}", str(tmp_path)) for index in range(6)]
    (tmp_path / "index.tsv").write_text("take\tsubject\tdescription\n126_10\t126\tFree Style\n")
    pipeline, tracks = EventPipeline.from_bundle(BUNDLE), synthesise_water_clips(BOOK, clips, [tmp_path])
    assert sum(event.label == "swimming" for track in tracks for event in pipeline.replay_clip("", track)) >= 4
    (tmp_path / "index.tsv").write_text("take\tsubject\tdescription\n126_10\t126\tWalk\n")
    with pytest.raises(aeroact.AeroactError, match=r"no take that swimming\.takes matches"):
        list(synthesise_water_clips(BOOK, clips, [tmp_path]))


def test_posture_requires_water_scene(tmp_path):
    (path := tmp_path / "book.yaml").write_text("signals: {a: {posture: prone, ways: [{both: up}]}}")
    with pytest.raises(aeroact.AeroactError, match="a: `posture` and `takes` require `scene: water`"):
        read_book(path)


def test_each_swimmer_in_pan_with_glints_is_one_event_located_at_its_centre(tmp_path, monkeypatch):
    photo, expected = render_sea((800, 400), [20, 30, 36], seed=3)
    (pan := Pan((720, 360), (80, 40), seconds=3)).write_video(photo, tmp_path / "a.mp4")
    calls = []
    monkeypatch.setattr(publisher, "open_locator", lambda *x: calls.append(x[2]) or open_locator(*x))
    monkeypatch.chdir(tmp_path)
    Path("maritime").mkdir()  # a directory of footage with the bundle's name
    events = sorted(aeroact.recognize("a.mp4", "maritime"), key=lambda event: event.box)
    assert [(event.start, round(event.end)) for event in events] == [(0, 3)] * 3
    np.testing.assert_allclose([x.box + np.tile(pan.compute_offset(x.end), 2) for x in events], expected, atol=10)
    assert calls == [True]


def test_sea_detector_makes_any_bundle_report_person_without_action(tmp_path):
    video = write_video(tmp_path / "a.mp4", render_action("stand", seed=1, seconds=2.5))
    assert [event.type for event in aeroact.recognize(video, detector="sea")] == ["sighting"]
    assert list(aeroact.recognize(video, detector="sea", set={"report_all": False})) == []


def test_built_bundle_contains_detector_with_its_credit(tmp_path):
    assert "detector.onnx" in build_bundle(BUNDLE, tmp_path).models
    assert "SeaDronesSee" in json.loads((tmp_path / "bundle.json").read_text())["licences"]["detector.onnx"]
    assert len(aeroact.PoseTracker(tmp_path)(render_sea((640, 360), [30, 40])[0], 0)) == 2
