"""Options and signal handling that several commands use."""

import math
import signal
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from aeroact.errors import AeroactError

if TYPE_CHECKING:
    from aeroact.api.frames import Settings

RateOption = Annotated[
    str | None,
    typer.Option(metavar="HZ|all", help="Frames to process per second of video [default: the bundle's, or 15]."),
]
WeightsOption = Annotated[
    str | None, typer.Option(metavar="FILE", help="Other YOLO-pose weights, or a quantised model.")
]
DetectorOption = Annotated[
    str | None, typer.Option(metavar="NAME|FILE", help="sea, thermal, your own, or Ultralytics weights.")
]
ClassOption = Annotated[
    list[str] | None, typer.Option("--class", metavar="NAME", help="A detector class that counts as a person.")
]
KeypointsOption = Annotated[str | None, typer.Option(metavar="FILE", help="RTMPose, or another model from MMPose.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, as in perception.min_score=0.25. Repeatable."),
]
MirrorOption = Annotated[bool, typer.Option("--mirror", help="The source is a mirror image, as from a selfie camera.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace an output that would otherwise be kept.")]
OnnxOption = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The model to write.")]


def _parse_rate(text: str | None) -> float | Literal["all"] | None:
    if text is None:
        return None
    if text == "all":
        return "all"
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise AeroactError(f"--rate: '{text}' is neither a number above 0 nor 'all'")


def _parse_assignments(assignments: list[str]) -> dict[str, Any]:
    """Return the KEY=VALUE `assignments` as a mapping. A value is YAML, as in params.yaml."""
    import yaml

    values = {}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if not (key and text):
            raise AeroactError(f"--set: '{assignment}' is not KEY=VALUE")
        if key in values:
            raise AeroactError(f"--set: {key}: is given twice")
        try:
            values[key] = yaml.safe_load(text)
        except (yaml.YAMLError, ValueError, RecursionError):
            raise AeroactError(f"--set: {key}: '{text}' is not a valid YAML value") from None
    return values


def parse_settings(
    rate: str | None,
    weights: str | None,
    detector: str | None,
    classes: list[str] | None,
    keypoints: str | None,
    assignments: list[str] | None,
) -> "Settings":
    """Return the options as keyword arguments of the API, with `rate` and `assignments` parsed."""
    return {
        "rate": _parse_rate(rate),
        "weights": weights,
        "detector": detector,
        "classes": classes,
        "keypoints": keypoints,
        "set": _parse_assignments(assignments) if assignments else None,
    }


def install_stop_handler() -> threading.Event:
    """Return an event that the first Ctrl-C or SIGTERM sets. A second signal raises `KeyboardInterrupt`."""
    stop = threading.Event()

    def handle_signal(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()

    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, handle_signal)
    return stop
