"""The parts of the TensorRT backend that run without a GPU, on the real Polygraphy."""

import gc
from importlib.metadata import distributions
from pathlib import Path
from unittest.mock import Mock, call, create_autospec

import numpy as np
import pytest
from polygraphy.backend import trt
from polygraphy.common import TensorMetadata
from polygraphy.logger import G_LOGGER

from aeroact import AeroactError
from aeroact.engines import tensor_rt
from aeroact.engines.engine import Engine
from aeroact.recognition.bundle import CLASSIFIER_FILE, SHIPPED_DIRECTORY
from aeroact.utils.cache import write_entry

MODEL_PATH = SHIPPED_DIRECTORY / CLASSIFIER_FILE


@pytest.fixture
def set_profile(monkeypatch):
    """Replace the methods of Polygraphy's runner that need a GPU, and return the mock of its `set_profile`."""
    engine = Mock(num_io_tensors=2, get_tensor_name=["x", "y"].__getitem__)
    monkeypatch.setattr(tensor_rt, "_load_cuda_runtime", lambda: None)
    monkeypatch.setattr(trt, "engine_from_bytes", lambda _: engine)
    for name, method in {
        "activate_impl": lambda _: G_LOGGER.error("an error from TensorRT"),
        "deactivate_impl": lambda _: None,
        "get_input_metadata_impl": lambda _: TensorMetadata().add("x", np.float32, (-1, 3)),
        "infer_impl": lambda _, inputs: {"y": inputs["x"] + 1},
        "set_profile": Mock(),
    }.items():
        monkeypatch.setattr(trt.TrtRunner, name, method)
    return trt.TrtRunner.set_profile


def test_runner_prints_nothing_to_standard_output(set_profile, capsys, caplog):
    tensor_rt.Runner(b"plan")
    gc.collect()
    assert capsys.readouterr().out == ""
    assert "an error from TensorRT" in caplog.text


def test_runner_switches_profile_between_single_inputs_and_batches(set_profile):
    runner = tensor_rt.Runner(b"plan")
    assert (runner.input_name, runner.input_shape, runner.output_names) == ("x", (None, 3), ("y",))
    for batch_size in (1, 4, 2, 1, 1):
        np.testing.assert_array_equal(runner(np.zeros((batch_size, 3)), ("y",)), np.ones((1, batch_size, 3)))
    assert set_profile.mock_calls == [call(1), call(0)]


@pytest.mark.skipif(not any(distributions(name="nvidia-cuda-runtime")), reason="no wheel of the CUDA 13 runtime")
def test_cuda_runtime_loads_from_wheel_without_toolkit(monkeypatch):
    def load_wheel_library(path):
        if not Path(path).match("nvidia/cu13/lib/libcudart.so.*"):
            raise OSError(path)
        return path

    monkeypatch.setenv("LD_LIBRARY_PATH", "")
    monkeypatch.setattr("polygraphy.cuda.cuda.G_CUDA", None)
    monkeypatch.setattr("ctypes.CDLL", load_wheel_library)
    tensor_rt._load_cuda_runtime()


def test_plan_path_depends_on_plan_version_but_not_source(tmp_path, monkeypatch):
    monkeypatch.setattr(tensor_rt, "_get_version", lambda: "11.0")
    plan_path = tensor_rt.get_plan_path(MODEL_PATH)
    (tmp_path / "edited.py").write_text(Path(tensor_rt.__file__).read_text() + "UNRELATED = 1  # a comment")
    monkeypatch.setattr(tensor_rt, "__file__", str(tmp_path / "edited.py"))
    assert tensor_rt.get_plan_path(MODEL_PATH) == plan_path
    monkeypatch.setattr(tensor_rt, "PLAN_VERSION", 0)
    assert tensor_rt.get_plan_path(MODEL_PATH) != plan_path


@pytest.mark.parametrize(("version", "is_strongly_typed"), [("10.3.0", False), ("11.4.0.106", True)])
def test_build_plan_matches_polygraphy_signatures(monkeypatch, version, is_strongly_typed):
    for name in ("CreateConfig", "network_from_onnx_bytes", "engine_bytes_from_network"):
        monkeypatch.setattr(trt, name, create_autospec(getattr(trt, name)))
    trt.engine_bytes_from_network.return_value = b"plan"
    trt.network_from_onnx_bytes.return_value[1].get_input(0).name = "windows"
    monkeypatch.setattr(tensor_rt, "_get_version", lambda: version)
    profiles = [tensor_rt.Profile((1,), (1,), (1,)), tensor_rt.Profile((2,), (3,), (4,))]
    assert tensor_rt.build_plan(MODEL_PATH, profiles, use_float16=True) == b"plan"
    parser_call, config = trt.network_from_onnx_bytes.call_args, trt.CreateConfig.call_args.kwargs
    assert parser_call.kwargs == {"strongly_typed": is_strongly_typed}
    assert (parser_call.args[0] != MODEL_PATH.read_bytes()) == is_strongly_typed
    assert config["fp16"] != is_strongly_typed
    assert [tuple(profile["windows"]) for profile in config["profiles"]] == profiles


def test_engine_reports_damaged_plan_as_missing(tmp_path, monkeypatch, set_profile):
    monkeypatch.setenv("AEROACT_CACHE", str(tmp_path))
    monkeypatch.setenv("AEROACT_DEVICE", "tensorrt")
    monkeypatch.setattr(tensor_rt, "_get_version", lambda: "11.0")
    monkeypatch.setattr(tensor_rt, "get_unavailable_reason", lambda: None)
    write_entry(plan_path := tensor_rt.get_plan_path(MODEL_PATH), b"plan")
    assert Engine(MODEL_PATH).precision == "tensorrt"
    plan_path.write_bytes(b"plam")
    with pytest.raises(AeroactError, match="run `aeroact build`"):
        Engine(MODEL_PATH)
