"""Holding out validation and test data."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.datasets.groups import group_by_recording
from aeroact.datasets.manifest import Span
from aeroact.datasets.splits import assign_splits, count_folds
from aeroact.params import DatasetParams

SUBJECT_SPANS = [
    Span(f"{subject}-{label}-{repetition}", label, subject=subject, split="test")
    for subject, label, repetition in product("abcdefghij", "xy", (0, 1))
]


def split_spans(spans, **params):
    return assign_splits(spans, {span.clip: span.clip for span in spans}, DatasetParams(**params))


def group_splits(spans, field):
    splits = defaultdict(set)
    for span in spans:
        splits[getattr(span, field)].add(span.split)
    return splits.values()


def partition_test_spans(**params):
    spans = split_spans(SUBJECT_SPANS, **params)
    return [span for span in spans if span.split == "test"], [span for span in spans if span.split != "test"]


@given(st.integers(3, 12), st.integers(2, 5), st.booleans(), st.integers(0, 99))
def test_assign_splits_keeps_each_subject_and_video_in_one_split(subject_count, class_count, has_subjects, seed):
    spans = [
        Span(f"{subject}-{label}", str(label), start, subject=str(subject) if has_subjects else None)
        for subject, label, start in product(range(subject_count), range(class_count), (0, 5))
    ]
    spans = split_spans(spans, seed=seed)
    assert all(len(splits) == 1 for splits in group_splits(spans, "subject" if has_subjects else "clip"))
    assert all(splits == {"train", "validation", "test"} for splits in group_splits(spans, "label"))


def test_assign_splits_keeps_given_test_split_and_meets_validation_fraction():
    spans = [Span(str(index), str(index % 4), split="test" if index < 40 else None) for index in range(200)]
    splits = [span.split for span in split_spans(spans)]
    assert (splits[:40], splits.count("test"), splits.count("validation")) == (["test"] * 40, 40, 16)


def test_assign_splits_keeps_copies_of_a_video_together():
    spans = [Span(f"{index}{copy}", str(index % 2)) for index in range(20) for copy in "ab"]
    spans = assign_splits(spans, {span.clip: span.clip[:-1] for span in spans}, DatasetParams())
    assert [span.split for span in spans[::2]] == [span.split for span in spans[1::2]]


def test_assign_splits_names_class_with_too_few_clips():
    with pytest.raises(AeroactError, match="'rare' has too few clips: 2 for training, minimum 3"):
        split_spans([Span(str(index), "rare" if index < 2 else "common") for index in range(10)])


def test_leave_one_subject_out_tests_each_subject_once():
    folds = [partition_test_spans(split="leave_one_subject_out", fold=fold)[0] for fold in range(1, 11)]
    assert [span for fold in folds for span in fold] == SUBJECT_SPANS
    with pytest.raises(AeroactError, match="there are 10 subjects"):
        partition_test_spans(split="leave_one_subject_out", fold=11)


@pytest.mark.parametrize(("protocol", "has_subject_overlap"), [("cross_subject", False), ("hold_out", True)])
def test_protocol_holds_out_a_different_fifth_in_each_fold(protocol, has_subject_overlap):
    folds = [partition_test_spans(split=protocol, fold=fold) for fold in range(1, 6)]
    assert {len(test) for test, _ in folds} == {8}
    assert len({tuple(test) for test, _ in folds}) >= 4
    for test, remainder in folds:
        assert bool({span.subject for span in test} & {span.subject for span in remainder}) == has_subject_overlap


def test_assign_splits_rejects_inapplicable_protocol():
    with pytest.raises(AeroactError, match="has no subject"):
        split_spans([Span("a", "x")], split="cross_subject")
    with pytest.raises(AeroactError, match=r"dataset\.fold requires"):
        partition_test_spans(fold=2)


def create_subject_spans(clip_counts):
    """Return a span of each of two classes for each of a subject's `clip_counts` clips."""
    return [
        Span(f"{subject}-{index}", label, subject=f"S{subject}")
        for subject, count in enumerate(clip_counts)
        for index, label in product(range(count), "xy")
    ]


def get_subjects(spans, split):
    return {span.subject for span in spans if span.split == split}


def list_fold_subjects(spans, folds, **params):
    return [get_subjects(split_spans(spans, split="cross_subject", fold=fold, **params), "test") for fold in folds]


BACKGROUND_SPANS = [Span(f"clip{index}", "xy"[index % 2]) for index in range(12)]


@pytest.mark.parametrize("split", ["validation", "test"])
@pytest.mark.parametrize("clip", ["GH010041.MP4", "copy.mp4", "day2/GH020041.MP4"])
def test_assign_splits_fills_empty_split_from_recording(split, clip):
    spans = [Span("GH010041.MP4", "x", 0, 1, split=split), Span(clip, "y", 2, 3), *BACKGROUND_SPANS]
    fingerprints = {span.clip: span.clip.replace("copy.mp4", "GH010041.MP4") for span in spans}
    assert [x.clip for x in assign_splits(spans, fingerprints, DatasetParams()) if x.split == split] == [
        "GH010041.MP4",
        clip,
    ]


def test_assign_splits_keeps_given_splits_within_a_video_and_warns(caplog):
    spans = [Span("a", "x", start, split=split) for start, split in enumerate(["train", "test", None])]
    spans += [Span("b", "x", split="validation"), *BACKGROUND_SPANS]
    assert [span.split for span in split_spans(spans)[:3]] == ["train", "test", "train"]
    assert "more than one of the given splits, such as a" in caplog.text
    with pytest.raises(AeroactError, match="a: a `split` is empty, and this recording is in both"):
        split_spans([replace(spans[0], split="validation"), *spans[1:]])


def test_assign_splits_keeps_test_subjects_other_videos_in_training_and_warns(caplog):
    spans = [replace(x, split="test") if x.clip.endswith("-0") else x for x in create_subject_spans([3] * 6)]
    assert [span.split == "test" for span in split_spans(spans)] == [span.split == "test" for span in spans]
    assert "6 test subjects, such as 'S0'" in caplog.text


@pytest.mark.parametrize(
    "recordings",
    [
        ["GH010041.MP4 GH020041.MP4 GH110041.MP4", "GH010042.MP4", "GX010041.MP4 gx020041.mp4"],
        ["GOPR0041.MP4 GP010041.MP4 GP020041.MP4", "GOPR0042.MP4", "GH010041.MP4"],
        ["GHAA0001.MP4 GHAA0002.MP4", "GHAB0003.MP4"],
        ["DJI_0041_001.MP4 DJI_0041_002.MP4", "DJI_0042_001.MP4"],
        ["fall/GH010041.MP4 wave/GH020041_stabilised.mov wave/beach_GH030041.json"],
        ["ana/GH010041.MP4 ana/GH020041.MP4", "bob/GH010041.MP4 bob/GH020041.MP4"],
        ["DJI_0041.MP4", "DJI_0042.MP4", "clip_001.mp4", "clip_002.mp4", "HIGH010041.mp4", "HIGH020041.mp4"],
        ["DJI_20240501120000_0001_D.MP4", "DJI_20240501120000_0002_D.MP4", "GH0100411.MP4", "GH0200411.MP4"],
        ["GH010041/a.mp4", "GH020041/b.mp4"],
    ],
)
def test_group_by_recording_groups_only_chapters(recordings):
    clips_by_group = defaultdict(list)
    for clip, group in group_by_recording({clip: clip for clip in " ".join(recordings).split()}).items():
        clips_by_group[group].append(clip)
    assert list(map(" ".join, clips_by_group.values())) == recordings


@given(st.integers(3, 8), st.sampled_from([1, "hold_out"]), st.integers(0, 99))
def test_assign_splits_keeps_chapters_together_and_ignores_added_ones(recording_count, split, seed):
    names = list(product(range(1, 4), range(2), range(recording_count)))
    spans = [Span(f"GH{chapter:02}{label}{number:03}.MP4", str(label)) for chapter, label, number in names]
    splits = [span.split for span in split_spans(spans, split=split, seed=seed)]
    assert splits == splits[: 2 * recording_count] * 3


def test_assign_splits_names_chapters_as_cause_of_too_few_clips():
    spans = [Span(f"GH0{chapter}0041.MP4", "rare") for chapter in (1, 2, 3)]
    with pytest.raises(
        AeroactError, match=r"1 for training.*chapters of one recording, such as GH010041\.MP4 and GH02"
    ):
        split_spans([*spans, *BACKGROUND_SPANS])


@given(st.lists(st.integers(2, 20), min_size=2, max_size=14), st.sampled_from([0.1, 0.2, 0.5]), st.integers(0, 99))
def test_cross_subject_folds_test_each_subject_once(clip_counts, fraction, seed):
    spans, params = create_subject_spans(clip_counts), {"test_share": fraction, "seed": seed}
    fold_count = count_folds(spans, {x.clip: x.clip for x in spans}, DatasetParams(split="cross_subject", **params))
    assert fold_count == min(round(1 / fraction), len(clip_counts))
    folds = list_fold_subjects(spans, range(1, fold_count + 1), **params)
    assert sorted(subject for fold in folds for subject in fold) == sorted({span.subject for span in spans})


def test_cross_subject_starts_another_partition_after_last_fold():
    folds = list_fold_subjects(SUBJECT_SPANS, range(1, 11))
    assert Counter(subject for fold in folds for subject in fold) == dict.fromkeys("abcdefghij", 2)
    assert len(set(map(frozenset, folds))) > 5


def test_cross_subject_names_subject_that_no_fold_can_test(caplog):
    spans = [*create_subject_spans([2] * 6), Span("a", "rare", subject="S0"), Span("b", "rare", subject="S0")]
    assert set().union(*list_fold_subjects(spans, range(1, 6))) == {"S1", "S2", "S3", "S4", "S5"}
    assert "no fold tests S0" in caplog.text


@given(st.permutations([4, 5, 10]), st.integers(0, 99))
def test_assign_splits_holds_out_videos_for_validation_if_subjects_are_too_large(clip_counts, seed):
    spans = split_spans(create_subject_spans(clip_counts), seed=seed)
    counts = Counter(span.split for span in spans)
    assert counts["test"] in (8, 10)
    assert counts["validation"] in (2, 4)
    assert not get_subjects(spans, "test") & get_subjects(spans, "train")
    assert all(len(splits) == 1 for splits in group_splits(spans, "clip"))


@given(st.permutations([1, 8, 8, 9, 50]), st.integers(0, 99))
def test_assign_splits_prefers_subjects_that_fit(clip_counts, seed):
    spans = split_spans(create_subject_spans(clip_counts), seed=seed)
    assert all(len(splits) == 1 for splits in group_splits(spans, "subject"))
    fractions = {split: count / len(spans) for split, count in Counter(span.split for span in spans).items()}
    assert 0.1 < fractions["test"] < 0.3
    assert 0.1 < fractions["validation"] < 0.15


def test_assign_splits_seldom_moves_other_videos_when_one_is_added():
    moved_fractions = []
    for rng in map(Random, range(50)):
        spans = create_subject_spans([rng.randint(2, 20) for _ in range(rng.randint(3, 10))])
        extended_spans = split_spans([*spans, replace(rng.choice(spans), clip="new")])
        moved_fractions.append(len(set(split_spans(spans)) - set(extended_spans)) / len(spans))
    assert sum(moved_fractions) / len(moved_fractions) < 0.03
