"""Timed actions per person, from drone and ground-camera video."""

import os
import time
from importlib import import_module
from typing import TYPE_CHECKING, Any

from aeroact.errors import AeroactError, require_extra
from aeroact.utils import fork  # noqa: F401 (registers its hooks before the caller can fork)

if TYPE_CHECKING:
    from aeroact.api.frames import PoseTracker, Recognizer
    from aeroact.api.sources import recognize
    from aeroact.api.stores import extract, write_store
    from aeroact.detectors.commands import evaluate_detector as evaluate_detector
    from aeroact.detectors.commands import train_detector as train_detector
    from aeroact.project.acceptance import evaluate as evaluate
    from aeroact.recognition.events import Event, Notice
    from aeroact.skeleton.poses import Poses

__all__ = [
    "AeroactError",
    "Event",
    "Notice",
    "PoseTracker",
    "Poses",
    "Recognizer",
    "extract",
    "recognize",
    "write_store",
]
_API_MODULES = {"recognize": "sources", "extract": "stores", "write_store": "stores"}
_TRAINING_MODULES = {  # not in `__all__`, as they are not part of the runtime
    "evaluate": "project.acceptance",
    "evaluate_detector": "detectors.commands",
    "train_detector": "detectors.commands",
}

IMPORT_TIME = time.perf_counter()  # a stage's duration includes its imports

# Footage shows people and sites, so all telemetry is disabled. Each library reads its variable on import.
for _variable in ("YOLO_OFFLINE", "MLFLOW_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DVC_NO_ANALYTICS"):
    os.environ.setdefault(_variable, "true")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("YOLO_AUTOINSTALL", "false")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `aeroact --help` does not load OpenCV.
    if name in _TRAINING_MODULES:
        require_extra("torch")
        return getattr(import_module(f"aeroact.{_TRAINING_MODULES[name]}"), name)
    if name not in __all__:
        raise AttributeError(f"module 'aeroact' has no attribute '{name}'")
    return getattr(import_module(f"aeroact.api.{_API_MODULES.get(name, 'frames')}"), name)
