"""`aeroact detector train` and `aeroact detector evaluate`. Each is one MLflow run."""

import logging
from collections.abc import Sequence
from functools import partial
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from aeroact.api.frames import FilePath
from aeroact.detectors import dataset
from aeroact.detectors.annotations import AnnotatedImage, Scene
from aeroact.detectors.evaluation import draw_contact_sheet, evaluate_images, load_detector
from aeroact.detectors.scoring import ImageResult, compute_metrics, select_threshold
from aeroact.engines.engine import disable_tensorrt
from aeroact.engines.weights import DETECTOR_CREDITS, find_weights
from aeroact.engines.yolo_export import convert_yolo_weights
from aeroact.errors import AeroactError
from aeroact.params import OpenFraction, PerceptionParams
from aeroact.perception.yolo import compute_logit
from aeroact.project.mlflow_experiment import MlflowExperiment
from aeroact.utils.files import write_bytes
from aeroact.utils.hashing import compute_cache_key, hash_file
from aeroact.utils.output_directory import OutputDirectory
from aeroact.utils.overwrite import check_output_path
from aeroact.utils.records import FrozenModel, validate_data, write_json
from aeroact.utils.source_digest import hash_source
from aeroact.utils.system import get_cache_directory
from aeroact.video.writer import encode_jpeg

logger = logging.getLogger(__name__)

_MIN_SCORE = PerceptionParams().min_score
_MIN_CURVE_SCORE = 0.2  # weaker detections add almost nothing to AP, and much time
_SCRATCH_STEP_COUNT, _FINE_TUNING_STEP_COUNT = 8000, 2000
_REPORT_NAMES = "metrics.json", "errors.jpg"


class _TrainingOptions(FrozenModel):
    scene: Scene | Literal["auto"]
    steps: PositiveInt | None
    validation_share: Annotated[float, Field(ge=0, lt=1)]
    threshold: OpenFraction | None


def train_detector(
    data: FilePath,
    out: FilePath,
    *,
    init: FilePath = "auto",
    scene: Scene | Literal["auto"] = "auto",
    steps: int | None = None,
    validation_share: float = 0.2,
    threshold: float | None = None,
    flight_pattern: str | None = None,
    classes: Sequence[str] | None = None,
    overwrite: bool = False,
) -> dict[str, float]:
    """Train a detector on the boxes in `data`, write it to `out`, and return its validation metrics, if any.

    The keywords are the options of `aeroact detector train`, which docs/detectors.md describes.
    """
    options = {"scene": scene, "steps": steps, "validation_share": validation_share, "threshold": threshold}
    validate_data(_TrainingOptions, options, "")
    if (out := Path(out)).suffix != ".onnx":
        raise AeroactError(f"{out}: the name of a detector must end in .onnx")
    check_output_path(out, overwrite)
    images = dataset.read_detection_dataset(Path(data), classes)
    images = dataset.assign_flights(images, flight_pattern) if flight_pattern else images
    training, validation = dataset.split_images(images, validation_share)
    if not any(image.person_count for image in training):
        raise AeroactError(f"{data}: no training image has a person's box")
    report = _open_report(out.with_name(f"{out.stem}-validation"), out, overwrite) if validation else None
    scene = dataset.infer_scene(training) if scene == "auto" else scene
    init = (scene if scene in DETECTOR_CREDITS else "none") if init == "auto" else fspath(init)
    init_path = None if init == "none" else find_weights(init)
    steps = steps or (_FINE_TUNING_STEP_COUNT if init_path else _SCRATCH_STEP_COUNT)
    flights = {"training_flights": _list_flights(training), "validation_flights": _list_flights(validation)}
    parameters = options | flights | {"data": data, "scene": scene, "init": init, "steps": steps}
    logger.info(
        "training on %d images and validating on %d: scene %s, init %s", len(training), len(validation), scene, init
    )

    source_digest, data_digest = hash_source(Path(__file__).parent.glob("*.py")), _hash_images(training)
    key = compute_cache_key(source_digest, data_digest, scene, steps, init_path and hash_file(init_path))

    from aeroact.detectors.model_file import export_networks, load_networks  # `evaluate_detector` needs no torch
    from aeroact.detectors.network import create_network
    from aeroact.detectors.optimisation import optimise_network

    # Scenery teaches a second network to reject boats and crews, but would cost the scanning one small swimmers.
    networks = load_networks(init_path) if init_path else [create_network() for _ in range(1 + (scene == "sea"))]
    resume_paths = [get_cache_directory() / "detectors" / f"{key}-{index}.pt" for index in range(len(networks))]
    test_images = cv2.resize(training[0].load_pixels()[0].image, (256, 192))[None]
    experiment = MlflowExperiment()
    with experiment.open_run(f"detector {out.stem}", parameters | {"digest.data": data_digest}) as run_id:
        for index, (network, resume_path) in enumerate(zip(networks, resume_paths, strict=True)):
            log_epoch = partial(_log_epoch, experiment, run_id, index * steps)
            optimise_network(network, training, scene, steps, resume_path, log_epoch, has_scenery=index > 0)
        if validation and not threshold:
            with TemporaryDirectory() as directory:
                export_networks(networks, trial_path := Path(directory, out.name), test_images)
                threshold = select_threshold(_evaluate_new_file(trial_path, validation))
            logger.info("the lowest raw score with nearly the best F1 is %s", threshold and round(threshold, 3))
        for network in networks:
            network.shift_person_logits(compute_logit(_MIN_SCORE) - compute_logit(threshold or _MIN_SCORE))
        export_networks(networks, out, test_images)
        for resume_path in resume_paths:
            resume_path.unlink(missing_ok=True)
        experiment.log_files(run_id, [out])
        if not report:
            return {}
        return _write_report(_evaluate_new_file(out, validation), _MIN_SCORE, report, experiment, run_id)


def evaluate_detector(
    detector: FilePath,
    data: FilePath,
    out: FilePath | None = None,
    *,
    min_score: float = _MIN_SCORE,
    classes: Sequence[str] | None = None,
    overwrite: bool = False,
) -> dict[str, float]:
    """Return the metrics of `detector` on the boxes in `data`, and write them and a contact sheet to `out`.

    The keywords are the options of `aeroact detector evaluate`, which docs/detectors.md describes.
    """
    validate_data(OpenFraction, min_score, "min_score")
    images = dataset.select_test_images(dataset.read_detection_dataset(Path(data), classes))
    model_path, data_name = convert_yolo_weights(fspath(detector)), Path(data).absolute().stem
    name = f"{Path(detector).stem}-on-{data_name}"
    report = _open_report(Path(out or name), (Path(detector).name, Path(data).absolute()), overwrite)
    detect = load_detector(model_path, min(min_score, _MIN_CURVE_SCORE))
    parameters = {"detector": detector, "data": data, "min_score": min_score}
    digests = {"digest.weights": hash_file(model_path), "digest.data": _hash_images(images)}
    with (experiment := MlflowExperiment()).open_run(f"detector {name}", parameters | digests) as run_id:
        return _write_report(evaluate_images(detect, images), min_score, report, experiment, run_id)


def _log_epoch(experiment: MlflowExperiment, run_id: str, offset: int, metrics: dict[str, float], step: int) -> None:
    experiment.log_metrics(run_id, metrics, offset + step)


def _evaluate_new_file(path: Path, images: Sequence[AnnotatedImage]) -> list[ImageResult]:
    with disable_tensorrt():
        detect = load_detector(path, _MIN_CURVE_SCORE)
    return evaluate_images(detect, images)


def _list_flights(images: Sequence[AnnotatedImage]) -> str:
    return ", ".join(sorted({image.flight for image in images}))[:500]


def _hash_images(images: Sequence[AnnotatedImage]) -> str:
    boxes = (np.column_stack([image.boxes, image.categories]).tolist() for image in images)
    return compute_cache_key(*((x.path.name, x.path.stat().st_size, x.flight) for x in images), *boxes)


def _open_report(directory: Path, source: object, overwrite: bool) -> OutputDirectory:
    return OutputDirectory(directory, _REPORT_NAMES, compute_cache_key(str(source)), overwrite)


def _write_report(
    results: list[ImageResult], min_score: float, report: OutputDirectory, experiment: MlflowExperiment, run_id: str
) -> dict[str, float]:
    """Write the metrics and errors of `results` at `min_score` to `report` and `run_id`, and return the metrics."""
    metrics = compute_metrics(results, min_score)
    with report.open_files() as paths:
        write_json(paths[0], metrics)
        write_bytes(paths[1], encode_jpeg(draw_contact_sheet(results, min_score)))
    experiment.log_metrics(run_id, metrics)
    experiment.log_files(run_id, paths)
    logger.info("wrote %s and %s", *paths)
    return metrics
