"""The CUDA backend. Its CPU provider computes the reference outputs that other backends are checked against."""

import logging
import sys
from contextlib import redirect_stdout
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np

from aeroact.errors import AeroactError, summarise_error
from aeroact.skeleton.poses import Array

logger = logging.getLogger(__name__)

Provider = tuple[str, dict[str, str]]
CPU: Provider = ("CPUExecutionProvider", {})
# TF32 has a 10-bit mantissa. An exhaustive search of convolution algorithms would stall at each new input shape.
CUDA: Provider = ("CUDAExecutionProvider", {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"})


def _import_onnxruntime() -> Any:
    import onnxruntime.datasets  # `import onnxruntime` does not load this submodule

    onnxruntime.disable_telemetry_events()  # ORT_DISABLE_TELEMETRY is too late if it was imported before aeroact
    return onnxruntime


@cache
def get_cuda_unavailable_reason() -> str | None:
    """Return why CUDA cannot be used, or None. A listed provider may lack its driver, so this runs a small model."""
    if not any(distributions(name="onnxruntime-gpu")):
        return "onnxruntime-gpu is not installed"
    try:
        onnxruntime = _import_onnxruntime()
        with redirect_stdout(sys.stderr):
            onnxruntime.preload_dlls()  # loads CUDA and cuDNN from NVIDIA's wheels, and prints each failure
        Session(Path(onnxruntime.datasets.get_example("sigmoid.onnx")), CUDA)(np.zeros((3, 4, 5), np.float32), ("y",))
    except Exception as error:  # ONNX Runtime's exceptions have no common base class
        logger.warning("not using CUDA: %s", summarise_error(error))
        return summarise_error(error) or type(error).__name__
    return None


def describe_engine() -> dict[str, str]:
    """Return the `engine` with its version, and the `device`."""
    return {"engine": f"ONNX Runtime {_import_onnxruntime().__version__}", "device": "CUDA"}


class Session:
    """Runs the model at `path` on `provider`, and raises instead of falling back to another provider."""

    def __init__(self, path: Path, provider: Provider) -> None:
        try:
            self._session = _import_onnxruntime().InferenceSession(path, providers=[provider], enable_fallback=0)
        except Exception as error:
            raise AeroactError(f"{path}: ONNX Runtime cannot load the model ({summarise_error(error)})") from None
        if provider[0] not in self._session.get_providers():  # a provider that fails to load is dropped silently
            raise AeroactError(f"ONNX Runtime cannot start its {provider[0]}")
        model_input = self._session.get_inputs()[0]
        self.input_name: str = model_input.name
        self.input_shape = tuple(size if isinstance(size, int) else None for size in model_input.shape)
        self.output_names: tuple[str, ...] = tuple(output.name for output in self._session.get_outputs())

    def __call__(self, batch: Array, output_names: tuple[str, ...]) -> tuple[Array, ...]:
        """Return the outputs for `batch` that `output_names` lists."""
        try:
            return tuple(self._session.run(list(output_names), {self.input_name: batch}))
        except Exception as error:
            raise AeroactError(f"ONNX Runtime inference failed ({summarise_error(error)})") from None
