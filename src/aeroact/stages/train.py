"""A checkpoint and those of its folds, with its curves logged to MLflow. It also runs under torchrun."""

import zipfile
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl

from aeroact.models.fold_models import save_fold_models
from aeroact.models.pretrained import load_initial_model
from aeroact.params import Params, TrainParams
from aeroact.project import paths
from aeroact.project.fingerprints import compute_fingerprints
from aeroact.project.lineage import Lineage
from aeroact.project.mlflow_logger import MlflowLogger
from aeroact.samples.sample_set import SampleSet
from aeroact.text.descriptions import ClassDescriptions
from aeroact.training.cross_validation import train_with_folds
from aeroact.training.distributed import DistributedContext, init_distributed
from aeroact.training.loop import EpochMetrics
from aeroact.utils.cache import protect_entry
from aeroact.utils.files import write_text
from aeroact.utils.hashing import compute_cache_key
from aeroact.utils.source_digest import hash_imported_code


def run(params: Params) -> None:
    """Train with `params.train`, resuming an interrupted run, and write the checkpoint and the curves."""
    with init_distributed() as context:
        sample_set, resume_path = SampleSet(paths.FEATURES), _get_resume_path(params.train, context)
        pretrained = load_initial_model(params.train, sample_set.layout, paths.get_root())
        inputs = sample_set, ClassDescriptions.read(paths.CLASSES), np.load(paths.TEXT), params.train
        train = partial(train_with_folds, *inputs, pretrained=pretrained, resume_path=resume_path, context=context)
        if not context.is_main_process:
            train(lambda _: None)
            return
        _discard_damaged_checkpoint(protect_entry(resume_path))
        logger, curves = MlflowLogger(Lineage.from_project(params)), list[EpochMetrics]()
        with logger.open_training_run(paths.CHECKPOINT, resume_path.stem) as run_id:

            def record_epoch(metrics: EpochMetrics) -> None:
                curves.append(metrics)
                logger.log_epoch(run_id, vars(metrics))

            model, fold_models = train(record_epoch)
            model.save(paths.CHECKPOINT)
            save_fold_models(fold_models, paths.FOLD_CHECKPOINTS)
            write_text(paths.CURVES, pl.DataFrame(curves).write_csv())
        resume_path.unlink(missing_ok=True)


def _discard_damaged_checkpoint(path: Path) -> None:
    """`torch.save` writes a zip archive with checksums, which `torch.load` does not verify."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:  # a damaged header raises any of several types
        if archive.testzip() is None:
            return
    path.unlink(missing_ok=True)


def _get_resume_path(params: TrainParams, context: DistributedContext) -> Path:
    """Return where a run with exactly these inputs, code, devices and precision saves its latest epoch."""
    inputs = [str(path.absolute()) for path in (paths.FEATURES, paths.CLASSES, paths.TEXT, paths.INIT_FINGERPRINT)]
    fingerprints, code_digest = compute_fingerprints(inputs), hash_imported_code(Path(__file__))
    environment = context.world_size, context.describe_device(), version("torch")
    key = compute_cache_key(*fingerprints.values(), params, code_digest, environment)
    return paths.get_cache_path("training") / f"{key}.pt"
