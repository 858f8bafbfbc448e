import warnings
import zipfile

import pytest
import torch

from aeroact.engines import onnx_runtime, tensor_rt


class RedCentroidModel(torch.nn.Module):
    """Has RTMPose's inputs and outputs, and puts every joint at the centroid of the red pixels."""

    def forward(self, image):
        redness = torch.relu(image[:, 0] - image[:, 2] - 3)
        outputs = []
        for projection in (redness.sum(1), redness.sum(2)):
            length = int(projection.shape[1])
            centroid = (projection * torch.arange(length)).sum(1) / (projection.sum(1) + 1e-6)
            distances = (torch.arange(2 * length) / 2 - centroid[:, None]).abs()
            outputs.append((0.9 - distances / 1000)[:, None].repeat(1, 17, 1))
        return tuple(outputs)


@pytest.fixture(scope="session")
def rtmpose_archive(tmp_path_factory):
    """An archive in MMPose's layout. Its model is also beside it, as end2end.onnx."""
    model_path = tmp_path_factory.mktemp("rtmpose") / "end2end.onnx"
    names = {"input_names": ["input"], "output_names": ["simcc_x", "simcc_y"], "dynamic_axes": {"input": {0: "batch"}}}
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(RedCentroidModel(), (torch.zeros(1, 3, 256, 192),), model_path, dynamo=False, **names)
    with zipfile.ZipFile(model_path.with_name("rtmpose.zip"), "w") as archive:
        archive.write(model_path, "20230831/rtmpose_onnx/rtmpose-s/end2end.onnx")
        archive.writestr("20230831/rtmpose_onnx/rtmpose-s/pipeline.json", "{}")
    return model_path.with_name("rtmpose.zip")


@pytest.fixture
def fake_tensorrt(monkeypatch, tmp_path):
    """Replace TensorRT with ONNX Runtime: a plan is the ONNX file that TensorRT 11 would parse."""

    def load_plan(plan):
        (tmp_path / "plan.onnx").write_bytes(plan)
        return onnx_runtime.Session(tmp_path / "plan.onnx", onnx_runtime.CPU)

    def build_plan(model_path, profiles, use_float16):
        return tensor_rt.convert_to_float16(model_path) if use_float16 else model_path.read_bytes()

    description = {"engine": "TensorRT 11.0", "device": "a GPU"}
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setattr(tensor_rt, "get_unavailable_reason", lambda: None)
    monkeypatch.setattr(tensor_rt, "describe_engine", description.copy)
    monkeypatch.setattr(tensor_rt, "Runner", load_plan)
    monkeypatch.setattr(tensor_rt, "build_plan", build_plan)
    return description
