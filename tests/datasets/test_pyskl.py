"""Validation of the clips, splits and fields of PYSKL pickles."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aeroact import AeroactError
from aeroact.datasets.readers import pyskl
from aeroact.params import DatasetParams

KEYPOINTS = np.random.default_rng(0).uniform((100, 50), (600, 350), (1, 5, 17, 2))
ENTRIES = [{"frame_dir": name, "label": 0, "keypoint": KEYPOINTS, "img_shape": (360, 640)} for name in "abcdef"]


@pytest.fixture(scope="module")
def read_pickle(tmp_path_factory):
    path = tmp_path_factory.mktemp("pyskl") / "data.pkl"

    def read_content(fields=None, frame_rate=None, **content):
        """Return the spans and clip metadata of `ENTRIES`, with `fields` in the last and the keys in `content`."""
        path.write_bytes(pickle.dumps({"annotations": [*ENTRIES[:-1], ENTRIES[-1] | (fields or {})]} | content))
        dataset = pyskl.read_dataset(path, DatasetParams(frame_rate=frame_rate))
        if not dataset.clips:
            return [], {}
        skeletons = pyskl.read_skeletons(dataset.clips, 30)
        assert len(list(skeletons.tracks)) == len(dataset.clips)
        return dataset.spans, skeletons.clip_info

    return read_content


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"frame_dir": "a"}, "2 annotations have the `frame_dir` 'a'"),
        ({"frame_dir": None}, "annotation 6: `frame_dir` is None"),
        ({"label": [1, 2]}, r"f: `label` is \[1, 2\]; expected one class number"),
        ({"label": 1.5}, "f: `label` is 1.5"),
        ({"keypoint": KEYPOINTS[0]}, r"f: `keypoint` is an array of float64 with shape \(5, 17, 2\); expected"),
        ({"keypoint": KEYPOINTS[:, :, :13]}, r"f: `keypoint` has shape \(1, 5, 13, 2\); expected 17 joints"),
        ({"keypoint_score": np.ones((1, 4, 17))}, r"f: `keypoint_score` .* expected numbers of shape \(1, 5, 17\)"),
        ({"img_shape": 640}, "f: `img_shape` is 640"),
        ({"fps": 0}, "f: `fps` is 0; expected a positive number"),
    ],
)
def test_pyskl_error_names_clip_and_field(read_pickle, fields, message):
    with pytest.raises(AeroactError, match=rf"data\.pkl: {message}"):
        read_pickle(fields)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"annotations": {}}, "it has no list `annotations`"),
        ({"annotations": [{"frame_dir": "a", "keypoint": KEYPOINTS}]}, "a: `label` is missing"),
        ({"annotations": [ENTRIES[0] | {"label": -1}], "labels": ["x", "y"]}, "one of the 2 indices of `labels`"),
        ({"split": {"train": "abc"}}, "the split 'train' is not a list"),
        ({"split": {"train": [*"abcd"], "eval_set": [*"ef"]}}, "'eval_set' does not end in train, val or test"),
        ({"split": {"xsub_train": [*"abcd"], "xsub_val": ["x"]}}, "'xsub_val' matches no clip"),
        ({"split": {"train": [*"abc"], "val": ["d", "e", "videos/F.mp4"]}}, "2 of its 3 clips: it lists 'videos/F"),
        ({"split": {"train": [*"abc"], "val": [*"dxy"]}}, "'val' matches 1 of its 3 clips"),
    ],
)
def test_pyskl_rejects_invalid_structure_or_split(read_pickle, content, message):
    with pytest.raises(AeroactError, match=message):
        read_pickle(**content)


@pytest.mark.parametrize(
    ("split", "expected_test_clips", "warning"),
    [
        ({"train": [*"abcdx"], "val": [*"ef"]}, "ef", "'train' matches 4 of its 5 clips"),
        ({"train": [*"abcd"], "val": [*"efwxyz"]}, "ef", "'val' matches 2 of its 6 clips"),
        ({"train": [*"abcd"], "val": ["e"]}, "e", "skipped 1 clips that are in none of train, val, such as f"),
        ({"train": [*"abcde"], "test": [*"ef"]}, "ef", "1 clips of 'test', such as e, are also in another split"),
        ({"Training": np.array([*"abcd"]), "Validation": {"e", "f.mp4"}}, "ef", None),
    ],
)
def test_pyskl_reads_incomplete_split_with_warning(read_pickle, caplog, split, expected_test_clips, warning):
    spans, _ = read_pickle({"filename": "f.mp4"}, split=split)
    assert "".join(span.clip for span in spans if span.split == "test") == expected_test_clips
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("shape", "expected_size", "has_warning"),
    [((640, 360), (640, 360), True), (np.array([360, 640, 3]), (640, 360), False), ((200, 300), (300, 200), False)],
)
def test_pyskl_corrects_only_swapped_image_shape(read_pickle, caplog, shape, expected_size, has_warning):
    _, clip_info = read_pickle({"img_shape": shape})
    assert (clip_info["f"].width, clip_info["f"].height) == expected_size
    assert ("`img_shape` (640, 360) is swapped" in caplog.text) == has_warning


def test_pyskl_warns_about_unused_frame_rate(read_pickle, caplog):
    read_pickle(frame_rate=10, annotations=[ENTRIES[0] | {"fps": 25}])
    assert "dataset.frame_rate has no effect" in caplog.text


@pytest.mark.parametrize("data", [b"", b"video,label", pickle.dumps(ENTRIES)[:-50]], ids=["empty", "text", "truncated"])
def test_pyskl_reports_damaged_pickle_without_python_error(tmp_path, data):
    (tmp_path / "a.pkl").write_bytes(data)
    with pytest.raises(AeroactError, match=r"\(it is not a pickle, or is truncated or damaged\)$"):
        pyskl.load_annotations(tmp_path / "a.pkl")


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("keypoints", [np.arange(340.0).reshape(5, 2, 17, 2).swapaxes(0, 1), KEYPOINTS[:0]])
def test_pyskl_loads_transposed_or_empty_array(tmp_path, protocol, keypoints):
    (tmp_path / "a.pkl").write_bytes(pickle.dumps([ENTRIES[0] | {"keypoint": keypoints}], protocol))
    np.testing.assert_array_equal(pyskl.load_annotations(tmp_path / "a.pkl").annotations[0].keypoints, keypoints)


VALUES = st.recursive(
    st.one_of(st.none(), st.integers(), st.floats(), st.text(max_size=3), st.sampled_from([KEYPOINTS, np.ones(2)])),
    lambda values: st.lists(values, max_size=3) | st.dictionaries(st.sampled_from(["train", "val"]), values),
    max_leaves=4,
)


@pytest.mark.parametrize(
    "key", [*ENTRIES[0], "keypoint_score", "subject", "fps", "filename", "annotations", "split", "labels", "layout"]
)
@given(value=VALUES)
def test_pyskl_reads_or_rejects_any_value_in_one_line(read_pickle, key, value):
    try:
        read_pickle({key: value}, **{key: value})
    except AeroactError as error:
        assert "\n" not in str(error)
