"""Generated clips with `dataset.motion_capture`: real motion, tempo, frame edges and camera motion."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest

from aeroact import AeroactError
from aeroact.datasets.formats import FORMATS, read_dataset
from aeroact.datasets.synthesis.arms import normalise_vectors
from aeroact.datasets.synthesis.body import BodyProportions, Stance, compute_joints, replace_arms
from aeroact.datasets.synthesis.framing import crop_to_frame
from aeroact.datasets.synthesis.mocap import Take
from aeroact.datasets.synthesis.real_motion import TakeSampler, create_samplers, normalise_motion
from aeroact.datasets.synthesis.segments import iter_labelled_intervals, sample_segments, vary_segments
from aeroact.datasets.synthesis.track import synthesise_track
from aeroact.params import NO_ACTION, DatasetParams
from tests.support.synthetic_mocap import write_bvh
from tests.support.synthetic_signals import BOOK, create_segments

FRAME_COUNT = 45


def create_body(arm_direction=(0, -1, 0), heading=0.0):
    arms = np.broadcast_to(np.array(arm_direction, float), (FRAME_COUNT, 2, 2, 3))
    return compute_joints(BodyProportions(), arms, Stance.create_upright(FRAME_COUNT, heading))


def write_standing_library(directory, subjects):
    for subject in subjects:
        write_bvh(directory / f"{subject}.bvh", np.full(90, -10.0 * (subject % 7)))
    rows = [f"{subject}\t{subject}\tstand" for subject in subjects]
    (directory / "index.tsv").write_text("\n".join(["take\tsubject\tdescription", *rows]))
    return directory


@pytest.mark.parametrize("heading", [0, 1, -2.5])
def test_replace_arms_turns_the_arms_with_the_body(heading):
    arms = normalise_vectors(np.random.default_rng(0).normal(size=(FRAME_COUNT, 2, 2, 3)))
    expected = compute_joints(BodyProportions(), arms, Stance.create_upright(FRAME_COUNT, heading))
    np.testing.assert_allclose(replace_arms(create_body(heading=heading), arms), expected, atol=1e-9)


@pytest.mark.parametrize("heading", [0, 1, -2.5])
def test_normalise_motion_removes_heading_and_travel(heading):
    joints = create_body(heading=heading) + np.arange(FRAME_COUNT)[:, None, None]
    np.testing.assert_allclose(normalise_motion(joints), create_body(), atol=1e-9)


def test_take_sampler_omits_signals_and_prefers_raised_arms():
    poses = {"walk": (0, -1, 0), "reach": (0, 1, 0), "direct traffic, wave": (1, 0, 0)}
    sampler = TakeSampler([Take("", 1, description, create_body(pose)) for description, pose in poses.items()])
    rng = np.random.default_rng(0)
    wrist_heights = Counter(round(sampler.sample_excerpt(rng)[0, 9, 1]) for _ in range(200))
    assert set(wrist_heights) == {0, 2}
    assert wrist_heights[2] > 5 * wrist_heights[0]


def test_take_sampler_uses_only_upright_bodies_as_stances():
    standing, lying = create_body(), create_body()[..., [0, 2, 1]]
    sampler, rng = TakeSampler([Take("", 1, "", joints) for joints in (standing, lying)]), np.random.default_rng(0)
    for _ in range(10):
        np.testing.assert_allclose(sampler.sample_stance(100, rng), standing[[0] * 100], atol=1e-9)


def test_create_samplers_rejects_library_whose_second_subject_is_held_out(tmp_path):
    with pytest.raises(AeroactError, match="too few subjects: the validation split"):
        create_samplers(write_standing_library(tmp_path, [1, 14]))


def test_vary_segments_keeps_labels_and_hides_arms_only_in_no_action():
    speeds, hidden_labels = [], set()
    for seed in range(300):
        segments = sample_segments(BOOK, seed, Random(seed))
        varied = vary_segments(segments, BOOK, Random(seed))
        assert [x.label for x in varied] == [x.label for x in segments]
        assert (np.diff(np.concatenate([x.times for x in varied])) > 0).all()
        hidden_labels |= {x.label for x in varied if x.hidden_arm or x.misplaced_wrist}
        speeds += [np.divide(x.variant.once, x.times[-2] - x.times[1]) for x in varied if x.variant and x.variant.once]
    assert hidden_labels == {NO_ACTION}
    slowest, fastest = np.transpose(speeds)  # the bounds of each clip's tempo
    assert 1.3 < slowest.max() <= 2 and 0.5 <= fastest.min() < 0.7


def test_labelled_intervals_cover_every_transition_with_no_action():
    segments = [replace(x, label=x.label or NO_ACTION) for x in create_segments("", "hover", "land", "")]
    intervals = list(iter_labelled_intervals(segments, label_transitions=True))
    assert [label for label, *_ in intervals] == [NO_ACTION, "hover", NO_ACTION, "land", NO_ACTION]
    for (_, start, end), signal in zip(intervals[::2], segments[1:], strict=True):
        assert start < signal.times[0] - 0.6 and signal.times[0] < end


def test_synthesise_track_hides_the_arm_during_its_segment():
    first, second = create_segments("hover", "hover")
    track = synthesise_track([first, replace(second, hidden_arm="left")], np.random.default_rng(0), is_degraded=True)
    is_hidden = track.time >= second.times[0]
    assert np.isnan(track.keypoints[is_hidden][:, [7, 9]]).all()
    assert track.confidence[~is_hidden][:, 7].mean() > 0.5 and track.confidence[is_hidden][:, 8].mean() > 0.5


def test_synthesise_track_misplaces_the_wrist_near_its_elbow_during_its_segment():
    first, second = create_segments("hover", "hover")
    segments = [first, replace(second, misplaced_wrist="left")]
    track = synthesise_track(segments, np.random.default_rng(0), is_degraded=True)
    forearms = np.linalg.norm(track.keypoints[:, 9:11] - track.keypoints[:, 7:9], axis=-1)
    before, during = (np.nanmedian(x, axis=0) for x in np.split(forearms, [track.time.searchsorted(second.times[0])]))
    assert during[0] < 0.6 * before[0] and during[1] > 0.8 * before[1]


def test_crop_to_frame_removes_hips_or_wrists_but_never_shoulders():
    points, rng = create_body((1, 0, 0))[..., :2] * [1, -1], np.random.default_rng(0)
    visibility = np.mean([crop_to_frame(points, np.ones(points.shape[:2]), rng)[1][0] for _ in range(500)], axis=0)
    assert (visibility[5:7] == 1).all()
    assert 0.8 < visibility[9:13].min() <= visibility[9:13].max() < 1


def test_dataset_adds_motion_capture_to_training_and_validation_only(tmp_path):
    library = str(write_standing_library(tmp_path, [1, 2]))
    dataset = read_dataset(DatasetParams(clips_per_signal=10, motion_capture=library), Path())
    paths = {clip.name: clip.path for clip in dataset.clips}
    assert {span.split for span in dataset.spans if paths[span.clip] == library} == {"train", "validation"}
    assert {span.label for span in dataset.spans if span.start is None} == {NO_ACTION}
    clips, ends = dataset.clips[::60], {span.clip: span.end for span in dataset.spans}
    tracks, repeated_tracks = (list(FORMATS["signals"].read_skeletons(clips, 15).tracks) for _ in range(2))
    np.testing.assert_equal(list(map(vars, tracks)), list(map(vars, repeated_tracks)))
    for clip, track in zip(clips, tracks, strict=True):
        assert track.time[-1] <= 3 if ends[clip.name] is None else 0 < ends[clip.name] - track.time[-1] < 1


def test_dataset_rejects_directory_without_motion_capture(tmp_path):
    with pytest.raises(AeroactError, match="not a motion capture library"):
        read_dataset(DatasetParams(motion_capture=str(tmp_path)), Path())
