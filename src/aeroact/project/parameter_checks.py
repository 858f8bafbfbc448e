"""Detection of parameters that have no effect in combination with the others, or with the dataset."""

import logging
from collections.abc import Iterator
from operator import attrgetter

from aeroact.datasets.formats import FORMATS
from aeroact.datasets.manifest import Span
from aeroact.datasets.splits import PROTOCOLS
from aeroact.errors import AeroactError
from aeroact.params import NO_ACTION, ModelParams, Params
from aeroact.text.encoders import has_text_loss

logger = logging.getLogger(__name__)

type UnusedKeys = Iterator[tuple[str, str]]  # a dotted key, and why it has no effect


def reject_conflicts(params: Params) -> None:
    """Raise `AeroactError` if `params` contradict each other. `Params` cannot: bundles with them must still open."""
    if params.perception.classes and not params.perception.detector:
        raise AeroactError("params.yaml: perception.classes requires perception.detector, whose classes it selects")


def warn_about_unused(params: Params, spans: list[Span]) -> None:
    """Log a warning for each key of `params` that differs from its default and has no effect on a run with `spans`."""
    defaults = Params()
    for key, cause in dict([*_list_unused_data_keys(params, spans), *_list_unused_training_keys(params)]).items():
        if attrgetter(key)(params) != attrgetter(key)(defaults):
            logger.warning("params.yaml: %s has no effect %s", key, cause)


def _list_unused_data_keys(params: Params, spans: list[Span]) -> UnusedKeys:
    dataset = params.dataset
    if dataset.format != "bvh":
        yield "dataset.cameras_per_take", f"on the format {dataset.format}"
    if FORMATS[dataset.format].has_timestamps:
        yield "dataset.frame_rate", f"on the format {dataset.format}, which has timestamps"
    if dataset.format != "signals":  # which generates its splits with the fractions and the seed
        for key in ("dataset.clips_per_signal", "dataset.motion_capture"):
            yield key, f"on the format {dataset.format}"
        given_splits = set() if dataset.split in PROTOCOLS else {span.split for span in spans}
        for split in sorted(given_splits & {"validation", "test"}, key=str):
            yield f"dataset.{split}_share", f"on a dataset with its own {split} split"
        if given_splits >= {"validation", "test"}:
            yield "dataset.seed", "on a dataset with its own validation and test splits"
    if dataset.split == "leave_one_subject_out":
        yield "dataset.test_share", "with dataset.split=leave_one_subject_out"
    if dataset.gaps == NO_ACTION and all(span.start is None and span.end is None for span in spans):
        yield "dataset.gaps", "on a dataset whose labels all cover a whole clip"
    if dataset.gaps != NO_ACTION and all(span.label != NO_ACTION for span in spans):
        yield "train.no_action_share", f"without the class {NO_ACTION}"
    if all(span.label != NO_ACTION or span.start is not None or span.end is not None for span in spans):
        yield "train.hard_negative_fraction", f"without a clip that is {NO_ACTION} as a whole"
    if not FORMATS[dataset.format].is_video:
        for key in ("preprocess", "perception"):
            yield key, f"on the skeletons of the format {dataset.format}; it applies only if the bundle reads video"
    if dataset.format not in ("store", "pyskl", "ntu", "nw_ucla", "utkinect"):
        yield "train.augment.yaw", f"on the 2-D skeletons of the format {dataset.format}"
    if not params.views.train:
        yield "train.augment.view_share", "without views.train"
        if not params.views.test:
            yield "views.seed", "without views.train or views.test"


def _list_unused_training_keys(params: Params) -> UnusedKeys:
    train, encoder = params.train, params.text.encoder
    for model in ModelParams.model_fields:
        if model not in ("model", train.model):
            yield f"train.{model}", f"with train.model={train.model}"
    if not train.init_from or (train.init_from == "auto" and train.model != "msg_gcn"):
        yield "train.backbone_rate", "without pretrained weights (train.init_from)"
    if not encoder or "/" in encoder:
        yield "text.pretrained", "unless text.encoder is an open_clip model"
    if not has_text_loss(params):
        values = {
            "text.encoder": encoder,
            "train.text_weight": train.text_weight,
            "train.centre_text": train.centre_text,
        }
        # A value that switches the text loss off has its effect.
        for key in (key for key, value in values.items() if value):
            yield key, "without the text loss, which needs train.model=msg_gcn, text.encoder and train.text_weight"
    if train.model == "ef_argcn":
        if train.ef_argcn.attention != "self_attention":
            yield "train.ef_argcn.attention_heads", f"with attention={train.ef_argcn.attention}"
        if train.ef_argcn.attention == "none":
            yield "train.ef_argcn.attention_layers", "with attention=none"
        if not {"angle", "angle_velocity"} & set(train.ef_argcn.streams):
            yield "train.ef_argcn.angles", "without the stream angle or angle_velocity"
    if train.model == "kda_cnn" and not train.kda_cnn.kda:
        for name in ("landmarks", "gamma", "shrinkage"):
            yield f"train.kda_cnn.{name}", "with kda=false"
