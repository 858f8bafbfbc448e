import os
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import EPFail
from onnxruntime.datasets import get_example

from aeroact import AeroactError
from aeroact.engines.engine import Engine, check_parity
from aeroact.engines.onnx_runtime import CPU, Session
from aeroact.engines.weights import load_sample_photo
from aeroact.engines.yolo_export import convert_yolo_weights
from tests.support.projects import run_command

MODEL_PATH = Path(get_example("sigmoid.onnx"))
# A new process, which has not imported onnxruntime.datasets. It simulates a GPU build of which one library is missing.
PROBE_SCRIPT = """import sys
from aeroact.engines import engine, onnx_runtime
import onnxruntime
onnxruntime.preload_dlls = lambda: print("Failed to load libcurand.so.10")
onnx_runtime.distributions = lambda name: [name]
onnx_runtime.CUDA = sys.argv[1], {}
print(engine.describe_default_engine()["engine"])"""


def test_session_matches_openvino():
    path, output_names = convert_yolo_weights("yolo11n-pose.pt"), ("joints_32", "score_16")
    image = load_sample_photo()[:960:3, :768:3]
    batch = np.stack([image, image[:, ::-1]])
    assert check_parity(path, Session(path, CPU)(batch, output_names), Engine(path)(batch, output_names)) < 1e-3


def test_session_writes_no_device_id(tmp_path):
    """With telemetry on, it would write $XDG_CACHE_HOME/Microsoft/DeveloperTools/.onnxruntime/deviceid."""
    script = f"""import os, sys, numpy
from aeroact.engines.onnx_runtime import CPU, Session
# A regression fails here, before the library could start its uploader.
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1" and "onnxruntime" not in sys.modules
Session({str(MODEL_PATH)!r}, CPU)(numpy.zeros((3, 4, 5), "float32"), ("y",))"""
    environment = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "TMPDIR"], str(tmp_path))
    run_command(sys.executable, "-c", script, env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)})
    assert list(tmp_path.iterdir()) == []


def test_session_raises_instead_of_falling_back(capsys):
    session = Session(MODEL_PATH, CPU)
    native_session = session._session._sess
    session._session._sess = Mock(wraps=native_session, run=Mock(side_effect=EPFail("CUDA failure 700")))
    with pytest.raises(AeroactError, match=r"inference failed \(CUDA failure 700"):
        session(np.zeros((3, 4, 5), np.float32), ("y",))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("provider", "device", "expected_engine", "expected_error"),
    [
        ("CPUExecutionProvider", "auto", "ONNX Runtime", ""),
        ("CPUExecutionProvider", "cuda", "ONNX Runtime", ""),
        ("CPUExecutionProvider", "cpu", "OpenVINO", ""),
        ("MissingExecutionProvider", "auto", "OpenVINO", "not using CUDA"),
        ("MissingExecutionProvider", "cuda", "", "AEROACT_DEVICE is cuda, but"),
    ],
)
def test_cuda_probe_selects_only_working_provider(monkeypatch, provider, device, expected_engine, expected_error):
    monkeypatch.setenv("AEROACT_DEVICE", device)
    result = run_command(sys.executable, "-c", PROBE_SCRIPT, provider, check=False)
    assert result.stdout.rpartition(" ")[0] == expected_engine, result.stderr  # only the name and version are printed
    assert expected_error in result.stderr
