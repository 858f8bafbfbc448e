"""Finding fall classes, cutting their samples to the descent, and requiring a descent for their events."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.datasets.manifest import SPLITS, DatasetProperties, Span
from aeroact.params import EventParams, WindowParams
from aeroact.recognition.bundle import RecognitionConfig, Thresholds
from aeroact.recognition.event_pipeline import EventPipeline
from aeroact.samples.build import build_samples, build_test_samples
from aeroact.samples.sample_set import SampleSet
from aeroact.skeleton.descent import compute_descents
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.store import StoreReader
from tests.support.synthetic_skeletons import synthesise_gestures, write_tracks

FALL, STANDING, LYING = {3: 0, 3.7: 90}, {0: 0}, {0: 90}


def synthesise_tilt(angles, seed=0):
    """Return a track of 9 s whose body tilts about the ankles, interpolating the degrees `angles` by time."""
    rows = synthesise_gestures(("rest", 9), seed=seed)
    tilt = np.radians(np.interp(rows.time, list(angles), list(angles.values())))
    rotations = np.array([[np.cos(tilt), np.sin(tilt)], [-np.sin(tilt), np.cos(tilt)]]).transpose(2, 0, 1)
    pivot = rows.keypoints[:, -2:].mean((0, 1))
    return replace(rows, keypoints=((rows.keypoints - pivot) @ rotations + pivot).astype(np.float32))


def build_sample_set(directory, classes, start=None, **window):
    """Return a sample set with a clip per split of each of `classes`, which maps labels to tilts, from `start` on."""
    spans = [Span(f"{label} {split}", label, start, split=split) for label in classes for split in SPLITS]
    clips = {span.clip: synthesise_tilt(classes[span.label], seed) for seed, span in enumerate(spans)}
    store = StoreReader(write_tracks(directory / "skeletons.parquet", clips))
    build_samples(store, spans, WindowParams(**window), directory)
    return SampleSet(directory)


@given(st.floats(0.1, 10), st.sampled_from([-1, 1]), st.sets(st.integers(0, 10), max_size=4))
def test_compute_descents_ignores_scale_direction_and_missing_joints(scale, sign, missing_joints):
    points = scale * synthesise_tilt({3: 0, 3.7: 90 * sign}).keypoints[None, 35:65:2]
    points[:, :, list(missing_joints - {5})] = np.nan
    assert compute_descents(points, COCO17)[0] == pytest.approx(2.05, abs=0.3)
    assert compute_descents(points[:, ::-1], COCO17)[0] < 0.1


@pytest.mark.parametrize("start", [None, 3], ids=["whole clip", "timed"])
def test_fall_is_cut_to_descent_and_its_lying_becomes_no_action(tmp_path, start):
    sample_set = build_sample_set(tmp_path, {"caída": FALL, "no_action": STANDING}, start)
    assert list(sample_set.plan.window.min_descents) == ["caída"]
    assert sample_set.plan.window.travel
    fall, _, lying = sample_set.get_samples("train")
    assert compute_descents(sample_set.get_raw_windows(fall), COCO17).min() > 1.2
    assert (lying.clip, lying.label, round(lying.end)) == (fall.clip, "no_action", 9)
    assert compute_descents(sample_set.get_raw_windows(lying), COCO17).max() < 0.6
    assert [sample.end < 6 for sample in sample_set.get_samples("test")] == [True, False]
    assert round(sample_set.get_targets("test")[0].end) == 9


def test_lying_class_is_no_fall_and_keeps_lying_out_of_no_action(tmp_path):
    classes = {"fall": FALL, "asleep": {2: 0, 2.9: 90}, "no_action": STANDING}
    sample_set = build_sample_set(tmp_path, classes, start=3)
    assert list(sample_set.plan.window.min_descents) == ["fall"]
    assert [sample.label for sample in sample_set.get_samples("train")] == list(classes)


@pytest.mark.parametrize(
    ("tilt", "window", "is_fall"),
    [
        (FALL, {"falls": []}, False),
        (FALL, {"sampling": "whole"}, False),
        ({3: 0, 3.7: 90, 5: 90, 6: 0}, {}, False),
        ({3: 0, 3.7: 90, 5: 90, 6: 0}, {"falls": ["a"]}, True),
        ({3: 90, 4: 0}, {}, False),
    ],
    ids=["disabled", "whole", "ends upright", "listed", "getting up"],
)
def test_fall_classes_follow_data_and_setting(tmp_path, tilt, window, is_fall):
    assert bool(build_sample_set(tmp_path, {"a": tilt}, **window).plan.window.min_descents) == is_fall


@pytest.mark.parametrize(
    ("window", "message"),
    [({"falls": ["b"]}, "'b' is not an action"), ({"falls": ["a"], "sampling": "whole"}, "requires sliding windows")],
)
def test_invalid_fall_setting_is_rejected(tmp_path, window, message):
    with pytest.raises(AeroactError, match=rf"window\.falls.*{message}"):
        build_sample_set(tmp_path, {"a": FALL}, **window)


def test_build_test_samples_cuts_falls_of_trained_model(tmp_path):
    expected = build_sample_set(tmp_path, {"fall": FALL})
    store, spans = StoreReader(tmp_path / "skeletons.parquet"), [Span("fall test", "fall", split="test")]
    options = {"label_gaps": False, "properties": DatasetProperties()}
    build_test_samples(store, spans, expected.plan, ["fall"], tmp_path / "test", **options)
    assert SampleSet(tmp_path / "test").samples == expected.get_samples("test")


def test_fall_event_requires_descent_whatever_classifier_returns(tmp_path):
    window, thresholds = build_sample_set(tmp_path, {"fall": FALL}).plan.window, Thresholds(score=0.5, familiarity=0)
    config = RecognitionConfig(
        labels=["fall"], layout=COCO17, window=window, thresholds=thresholds, events=EventParams()
    )

    def list_starts(tilt, seconds=9):
        rows = synthesise_tilt(tilt)
        events = EventPipeline(config, lambda _: np.ones((2, 1, 1))).replay_clip("", rows[rows.time <= seconds])
        return [event.start for event in events if event.label]

    assert list_starts(FALL) == list_starts({3: 0, 3.7: -90}) == [pytest.approx(3, abs=0.5)]
    assert list_starts(FALL, seconds=3.7) == list_starts(FALL), "the track ends after one window with the descent"
    for tilt in (STANDING, LYING, {3: 90, 3.7: 0}, {0: 0, 9: 90}):
        assert list_starts(tilt) == []


@pytest.mark.parametrize(
    ("label", "tilt", "is_fall"), [("walk", STANDING, False), ("swim", LYING, False), ("Falling (BW)", STANDING, True)]
)
def test_downward_travel_without_tilt_is_fall_only_by_name(tmp_path, label, tilt, is_fall):
    spans, clips = [Span(split, label, split=split) for split in SPLITS], {}
    for seed, split in enumerate(SPLITS):
        clips[split] = synthesise_tilt(tilt, seed)
        clips[split].keypoints[..., 1] += 150 * clips[split].time[:, None]
    build_samples(StoreReader(write_tracks(tmp_path / "skeletons.parquet", clips)), spans, WindowParams(), tmp_path)
    assert bool(SampleSet(tmp_path).plan.window.min_descents) == is_fall


@given(st.floats(0.1, 10), st.floats(0, 0.3), st.booleans())
def test_compute_descents_is_zero_for_squat_only_if_ankles_are_visible(scale, lean, has_ankles):
    points = synthesise_tilt(STANDING).keypoints[None, 35:65:2]
    depth = np.linspace(0, 1, points.shape[1])[:, None]
    hip_y, ankle_y = points[0, 0, 11, 1], points[0, 0, 15, 1]
    points[0, :, :11, 1] = hip_y + (points[0, :, :11, 1] - hip_y) * (1 - lean * depth)
    points[0, :, :13, 1] += 0.7 * (ankle_y - hip_y) * depth
    points[0, :, 13:15, 0] += 0.4 * (ankle_y - hip_y) * depth
    if not has_ankles:
        points[:, :, 15:] = np.nan
    [descent] = compute_descents(scale * points, COCO17)
    assert descent == 0 if has_ankles else descent > 0.8


@pytest.mark.parametrize("elevation", [0, 15, 30])
def test_compute_descents_keeps_fall_away_from_camera(elevation):
    points = synthesise_tilt(STANDING).keypoints[None, 35:65:2]
    tilt, ankle_y = np.radians(np.linspace(-45, 135, points.shape[1]).clip(0, 90))[:, None], points[0, 0, 15, 1]
    points[0, ..., 1] = ankle_y + (points[0, ..., 1] - ankle_y) * np.cos(tilt - np.radians(elevation))
    assert compute_descents(points, COCO17)[0] > 0.8
