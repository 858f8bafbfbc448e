"""MMPose models as the source of keypoints. The comparison with MMPose itself needs AEROACT_MMPOSE_PYTHON."""

import os
from pathlib import Path

import numpy as np
import pytest

from aeroact import AeroactError, PoseTracker
from aeroact.deploy.mmpose import convert_mmpose_model
from aeroact.perception.top_down import TopDownModel
from aeroact.video.frame_buffer import FrameBuffer
from tests.support.projects import run_command
from tests.support.synthetic_video import render_scene


@pytest.mark.parametrize("quarter_turns", range(4))
def test_top_down_model_takes_rgb_and_returns_frame_coordinates(rtmpose_archive, quarter_turns):
    image = np.zeros((400, 400, 3), np.uint8)
    image[148:153, 218:223], image[250:260, 180:190] = (255, 0, 0), (0, 0, 255)
    model = TopDownModel(rtmpose_archive.with_name("end2end.onnx"))
    region = model.create_region(np.array([150, 100, 260, 300]), quarter_turns)
    keypoints, scores = model.estimate_keypoints(FrameBuffer(image), region)
    np.testing.assert_allclose(keypoints, [(220, 150)] * 17, atol=0.4)
    np.testing.assert_allclose(scores, 0.9, atol=1e-3)


def test_pose_tracker_takes_keypoints_from_archive_and_boxes_from_yolo(rtmpose_archive):
    image = render_scene((320, 240), (0, 160, 120, 200))
    image[99:102, 159:162] = (255, 0, 0)
    poses = PoseTracker(keypoints=rtmpose_archive)(image, 0)
    np.testing.assert_array_equal(poses.box, PoseTracker()(image, 0).box)
    np.testing.assert_allclose(poses.keypoints, [[(160, 100)] * 17], atol=0.5)


def test_pose_tracker_rejects_invalid_archive(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"invalid")
    with pytest.raises(AeroactError, match=r"a\.zip: not an archive"):
        PoseTracker(keypoints=tmp_path / "a.zip")


@pytest.mark.skipif("AEROACT_MMPOSE_PYTHON" not in os.environ, reason="no MMPose: set AEROACT_MMPOSE_PYTHON")
@pytest.mark.parametrize(
    "config_name",
    [
        "rtmpose-t_8xb256-420e_coco-256x192",
        "td-hm_mobilenetv2_8xb64-210e_coco-256x192",
        "td-hm_res50_dark-8xb64-210e_coco-256x192",
        "cspnext-tiny_udp_8xb256-210e_coco-256x192",
        "td-reg_mobilenetv2_rle-pretrained-8xb64-210e_coco-256x192",
    ],
)
def test_converted_model_matches_inference_topdown(tmp_path, monkeypatch, config_name):
    monkeypatch.setenv("AEROACT_DEVICE", "tensorrt")  # the converted model has no plan
    python, checkpoint = Path(os.environ["AEROACT_MMPOSE_PYTHON"]), tmp_path / "random.pth"
    result = run_command(python, Path(__file__).parents[1] / "support/mmpose_checkpoint.py", config_name, checkpoint)
    agreement = convert_mmpose_model(Path(result.stdout.splitlines()[-1]), checkpoint, python, tmp_path / "model.onnx")
    assert agreement >= 0.8, "random weights have many near ties; a wrong crop or decoding matches almost no keypoint"
