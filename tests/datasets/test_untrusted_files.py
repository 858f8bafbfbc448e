"""Dataset files that exceed a limit or contain unsafe objects."""

import json
import pickle

import numpy as np
import pytest

from aeroact import AeroactError
from aeroact.datasets.labels.label_csv import read_label_csv
from aeroact.datasets.readers import alphapose, pyskl


@pytest.mark.parametrize("read", [lambda path: read_label_csv(path, str), lambda path: alphapose.read_tracks(path, 30)])
def test_reader_rejects_oversized_file_before_reading(tmp_path, read):
    with (tmp_path / "oversized").open("wb") as file:
        file.truncate(2**40)
    with pytest.raises(AeroactError, match="oversized: too large"):
        read(tmp_path / "oversized")


def test_alphapose_reader_rejects_too_many_people_per_frame(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps([{"image_id": "0.jpg", "keypoints": [1] * 51}] * 501))
    with pytest.raises(AeroactError, match=r"a\.json: too large: 501 people"):
        alphapose.read_tracks(tmp_path / "a.json", 30)


def test_pyskl_reader_rejects_object_array(tmp_path):
    class ObjectArray:
        def __reduce__(self):
            return np.ndarray, ((1,), "O", bytearray(8))

    (tmp_path / "a.pkl").write_bytes(pickle.dumps([{"frame_dir": "a", "keypoint": ObjectArray()}]))
    with pytest.raises(AeroactError, match="an array of object"):
        pyskl.load_annotations(tmp_path / "a.pkl")
