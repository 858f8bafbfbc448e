"""The training loop, with validation, model selection and resumption."""

import copy
import io
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from aeroact.errors import AeroactError
from aeroact.models.classifier import ActionClassifier, ModelConfig
from aeroact.params import TrainParams
from aeroact.samples.sample_set import Sample, SampleSet
from aeroact.skeleton.poses import Array
from aeroact.text.descriptions import ClassDescriptions
from aeroact.training.augment import NO_MIRROR_CLASS, find_mirror_classes, mirror_windows
from aeroact.training.batches import BatchLoader
from aeroact.training.distributed import DistributedContext
from aeroact.training.hard_negatives import find_hard_negatives
from aeroact.training.resumption import write_state
from aeroact.training.trainer import Trainer
from aeroact.utils.system import track_progress

logger = logging.getLogger(__name__)

_WINDOWS_PER_SAMPLE = 4  # for validation and for the prototypes
_MAX_VALIDATION_SAMPLES, _MAX_PROTOTYPE_SAMPLES = 300, 80  # per class
_AUTO_WINDOW_COUNT, _AUTO_EPOCH_RANGE, _PRETRAINED_EPOCH_RANGE = 90_000, (5, 100), (5, 40)
_FIT_WINDOW_COUNT, _HEAD_WINDOW_COUNT = 8000, 512


@dataclass(frozen=True)
class EpochMetrics:
    """One row of reports/curves.csv."""

    epoch: int
    train_loss: float
    train_accuracy: float
    validation_loss: float
    validation_accuracy: float
    learning_rate: float


class _TrainingState:
    """The state that persists across epochs, and in the resume file."""

    def __init__(self, trainer: Trainer, loader: BatchLoader, context: DistributedContext) -> None:
        self._trainer, self._loader, self._context = trainer, loader, context
        self.best_model = copy.deepcopy(trainer.ema_model)
        self.history: list[EpochMetrics] = []

    def validate_epoch(self, batch: tuple[Array, Array] | None, train_loss: float, train_accuracy: float) -> None:
        """Append the metrics on the windows and targets in `batch`, if any, to the history with the training ones."""
        loss = accuracy = standard_error = math.nan
        if batch:
            scores, targets = self._trainer.ema_model.predict(batch[0])[0], batch[1]
            losses = -np.log(scores[np.arange(len(targets)), targets].clip(1e-9))
            loss, accuracy = float(losses.mean()), float((scores.argmax(-1) == targets).mean())
            standard_error = losses.std() / np.sqrt(len(losses))
        rate = float(self._trainer.scheduler.get_last_lr()[0])
        self.history.append(EpochMetrics(len(self.history) + 1, train_loss, train_accuracy, loss, accuracy, rate))
        # On few clips the exact minimum is mostly noise, and would select weights that have not converged.
        if loss <= min(epoch.validation_loss for epoch in self.history) + standard_error:
            self.best_model = copy.deepcopy(self._trainer.ema_model)

    def save(self, path: Path) -> None:
        """Write the state to `path`. Every process must call this."""
        gpu_state = torch.cuda.get_rng_state() if self._trainer.device.type == "cuda" else None
        rng_states = self._context.gather_objects((self._loader.rng_state, torch.get_rng_state(), gpu_state))
        if self._context.is_main_process:
            state = self._trainer.state_dict(), self.best_model.state_dict(), list(map(vars, self.history)), rng_states
            write_state(path, state)

    def load(self, path: Path) -> None:
        """Restore the state from `path`, if the main process finds that file. Every process must call this."""
        content = path.read_bytes() if self._context.is_main_process and path.exists() else None
        if content := self._context.gather_objects(content)[0]:
            trainer_state, best_weights, history, rng_states = torch.load(io.BytesIO(content), "cpu", weights_only=True)
            self._trainer.load_state_dict(trainer_state)
            self.best_model.load_state_dict(best_weights)
            self.history = [EpochMetrics(**epoch) for epoch in history]
            self._loader.rng_state, cpu_state, gpu_state = rng_states[self._context.rank]
            torch.set_rng_state(cpu_state)
            if gpu_state is not None:
                torch.cuda.set_rng_state(gpu_state)
            logger.info("resuming after epoch %d", len(history))


def _collect_windows(sample_set: SampleSet, split: str, labels: list[str], max_count: int) -> tuple[Array, Array]:
    """Return unaugmented windows and their targets, from up to `max_count` samples per class of `split`."""
    samples_by_label: dict[str, list[Sample]] = {label: [] for label in labels}
    for sample in sample_set.get_tracked_samples(split):
        samples_by_label[sample.label].append(sample)
    samples = [sample for group in samples_by_label.values() for sample in group[:: 1 + len(group) // max_count]]
    windows = [sample_set.get_windows(sample, _WINDOWS_PER_SAMPLE) for sample in samples]
    targets = np.repeat([labels.index(sample.label) for sample in samples], list(map(len, windows)))
    if not len(targets):
        raise AeroactError(f"too few clips: no clip of the {split} split has a readable window")
    return np.concatenate(windows), targets


def train_classifier(
    sample_set: SampleSet,
    classes: ClassDescriptions,
    text_embeddings: Array,
    params: TrainParams,
    on_epoch: Callable[[EpochMetrics], None],
    pretrained: ActionClassifier | None = None,
    resume_path: Path | None = None,
    context: DistributedContext = DistributedContext(),
) -> ActionClassifier:
    """Return the model of the last epoch whose validation loss is within one standard error of the minimum.

    It learns `classes` from `sample_set` and `text_embeddings` with `params`, starting from `pretrained` if given.
    With cross-validation, the result is the last epoch's model.
    After each epoch, the main process of `context` writes `resume_path` and calls `on_epoch`. If that file exists,
    training resumes from it, and the completed epochs are replayed to `on_epoch`.
    """
    torch.manual_seed(params.seed)
    torch.backends.cudnn.deterministic = True
    labels = classes.labels
    mirror_classes = np.full(len(labels), NO_MIRROR_CLASS)
    if params.augment.mirror:
        mirror_classes = find_mirror_classes(classes, sample_set)
    has_mirror = mirror_classes != NO_MIRROR_CLASS
    loader = BatchLoader(sample_set, labels, mirror_classes, params, context)
    model = ActionClassifier(ModelConfig.from_params(params, labels, sample_set.layout, sample_set.plan.window))
    if pretrained:
        model.load_pretrained_weights(pretrained)
        if new_labels := [label for label in labels if label not in pretrained.config.labels]:
            model.fit_head(*loader.sample_batch(_HEAD_WINDOW_COUNT), new_labels)
    else:
        model.backbone.fit_statistics(lambda: loader.sample_batch(_FIT_WINDOW_COUNT))
    if (epoch_count := params.epochs) == "auto":
        epoch_range = _PRETRAINED_EPOCH_RANGE if pretrained else _AUTO_EPOCH_RANGE
        epoch_count = int(np.clip(_AUTO_WINDOW_COUNT / (len(loader) * params.batch_size), *epoch_range).round())
    trainer = Trainer(model, text_embeddings, params, epoch_count * len(loader), context, bool(pretrained))
    if not context.is_main_process:  # each process draws its own dropout and mixup
        torch.manual_seed(params.seed + context.rank)
    logger.info(
        "training on %s; %d of %d classes are mirrored", context.describe_device(), has_mirror.sum(), len(labels)
    )

    validation_batch = None
    if not sample_set.plan.folds or sample_set.get_tracked_samples("validation"):
        validation_batch = _collect_windows(sample_set, "validation", labels, _MAX_VALIDATION_SAMPLES)
    state = _TrainingState(trainer, loader, context)
    if resume_path:
        state.load(resume_path)
    for metrics in state.history:
        on_epoch(metrics)
    epochs = range(len(state.history) + 1, epoch_count + 1)
    for epoch in (bar := track_progress(epochs, "train", "epoch", enabled=context.is_main_process)):
        if params.hard_negative_fraction and epoch > 1:
            hard_negatives = find_hard_negatives(trainer.ema_model, sample_set) if context.is_main_process else {}
            loader.set_hard_negatives(context.gather_objects(hard_negatives)[0])
        loss, accuracy = trainer.train_epoch(loader)
        if not np.isfinite(loss):
            raise AeroactError(f"training diverged in epoch {epoch}; lower train.learning_rate")
        if context.is_main_process:
            state.validate_epoch(validation_batch, loss, accuracy)
        if resume_path:
            state.save(resume_path)
        if context.is_main_process:
            metrics = state.history[-1]
            validation = f", validation accuracy {metrics.validation_accuracy:.1%}" if validation_batch else ""
            bar.set_postfix_str(f"loss {loss:.2f}{validation}", False)
            on_epoch(metrics)
    windows, targets = _collect_windows(sample_set, "train", labels, _MAX_PROTOTYPE_SAMPLES)
    mask = has_mirror[targets]
    windows = np.concatenate([windows, mirror_windows(windows[mask], sample_set.layout)])
    model = trainer.ema_model if sample_set.plan.folds else state.best_model  # a selection would bias the thresholds
    model.fit_prototypes(windows, np.concatenate([targets, mirror_classes[targets[mask]]]), int(mask.sum()))
    return model
