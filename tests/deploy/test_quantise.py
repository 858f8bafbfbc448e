import shutil

import pytest

from aeroact import AeroactError
from aeroact.deploy import quantise
from aeroact.engines.yolo_export import convert_yolo_weights
from aeroact.params import PerceptionParams
from tests.support.synthetic_video import render_action, write_video


def test_quantise_writes_model_only_if_it_matches_original(tmp_path, monkeypatch):
    monkeypatch.setenv("AEROACT_DEVICE", "tensorrt")  # neither model has a plan
    video, output_path = write_video(tmp_path / "a.mp4", render_action("stand", seed=0)), tmp_path / "int8.onnx"
    agreement = quantise.quantise_pose_model([video], PerceptionParams(), output_path)
    assert agreement.pose_count == 13
    assert quantise.MIN_OKS <= agreement.mean_oks < 1
    assert output_path.stat().st_size < convert_yolo_weights("yolo11n-pose.pt").stat().st_size / 2

    monkeypatch.setattr(quantise, "_quantise_model", lambda *arguments: shutil.copyfile(output_path, arguments[-1]))
    monkeypatch.setattr(quantise, "MIN_OKS", 0.9999)
    with pytest.raises(AeroactError, match=r"other\.onnx: not written: the INT8 model"):
        quantise.quantise_pose_model([video], PerceptionParams(), tmp_path / "other.onnx")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.mp4", "int8.onnx"]
