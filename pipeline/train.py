"""A checkpoint, chosen on validation data. Its curves grow in MLflow meanwhile. It runs under torchrun too."""

from functools import partial

import numpy as np
import polars as pl

from aeroact.models.classifier import ActionClassifier
from aeroact.project import paths
from aeroact.project.cache import training_progress
from aeroact.project.mlflow_logger import MlflowLogger
from aeroact.project.stage import stage
from aeroact.recognition.bundle import WEIGHTS_FILE, Bundle
from aeroact.samples.sample_set import SampleSet
from aeroact.text.descriptions import ClassDescriptions
from aeroact.training.distributed import init_distributed
from aeroact.training.loop import EpochMetrics, train_classifier
from aeroact.utils.files import write_text

with init_distributed() as team, stage(timed=team.is_main_process) as params:
    init_from = params.train.init_from
    start = (
        ActionClassifier.load(Bundle.from_name(init_from, paths.root()).get_verified_path(WEIGHTS_FILE))
        if init_from
        else None
    )
    data, classes, text = SampleSet(paths.FEATURES), ClassDescriptions.read(paths.CLASSES), np.load(paths.TEXT)
    progress = training_progress(params.train, team.world_size, str(team.device))
    run_training = partial(
        train_classifier, data, classes, text, params.train, pretrained=start, resume_path=progress, context=team
    )
    if team.is_main_process:
        tracking = MlflowLogger()
        curves: list[EpochMetrics] = []
        with tracking.training(paths.CHECKPOINT, progress.stem) as run:

            def record(epoch: EpochMetrics) -> None:
                curves.append(epoch)
                tracking.log_epoch(run, vars(epoch))

            run_training(record).save(paths.CHECKPOINT)
            write_text(paths.CURVES, pl.DataFrame(curves).write_csv())
        progress.unlink(missing_ok=True)
    else:
        run_training(lambda _: None)
