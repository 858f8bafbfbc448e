"""Every parameter, with its type, range and default. docs/parameters.md explains them."""

import re
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from aeroact.utils.records import FrozenModel

Fraction = Annotated[float, Field(ge=0, le=1)]
OpenFraction = Annotated[float, Field(gt=0, lt=1)]
Rate = PositiveFloat | Literal["all"]
Dropout = Annotated[float, Field(ge=0, lt=1)]
Width = Annotated[float, Field(ge=0.125, le=4)]
ViewName = Annotated[str, AfterValidator(lambda name: _validate_view_name(name))]

NO_ACTION = "no_action"
CLEAN_VIEW = "clean"
CONDITION_VIEWS = ("lighting", "haze", "rain", "shadow", "occlusion")


def _validate_view_name(name: str) -> str:
    if name not in CONDITION_VIEWS and not re.fullmatch(r"height_[1-9]\d?", name):
        raise ValueError(f"'{name}' is not one of {', '.join(CONDITION_VIEWS)}, or a percentage such as height_15")
    return name


class DatasetParams(FrozenModel):
    format: Literal[
        "signals",
        "videos",
        "store",
        "bvh",
        "pyskl",
        "alphapose",
        "openpose",
        "ntu",
        "uav_human",
        "uav_gesture",
        "nw_ucla",
        "penn_action",
        "utkinect",
    ] = "signals"
    path: str | None = None
    split: PositiveInt | str = 1
    fold: PositiveInt = 1
    frame_rate: PositiveFloat | None = None
    clips_per_signal: Annotated[int, Field(ge=10)] = 36
    cameras_per_take: Annotated[int, Field(ge=1, le=100)] = 8
    motion_capture: str | None = None
    classes: list[str] | None = None
    subject_pattern: re.Pattern[str] | None = None
    gaps: Literal["unknown", "no_action"] = "unknown"
    descriptions: str = "descriptions.yaml"
    validation_share: OpenFraction = 0.1
    test_share: OpenFraction = 0.2
    seed: NonNegativeInt = 0


class PreprocessParams(FrozenModel):
    blur: Annotated[float, Field(ge=0, le=50)] = 0.0
    grayscale: bool = False


class ViewParams(FrozenModel):
    test: list[ViewName] = []
    train: list[ViewName] = []
    seed: NonNegativeInt = 0

    def get_split_views(self, split: str | None) -> list[str]:
        """Return the views to extract for the clips of `split`."""
        return {"train": self.train, "test": self.test}.get(split or "", [])


class PerceptionParams(FrozenModel):
    weights: str = "yolo11n-pose.pt"
    detector: str | None = None
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    keypoints: str | None = None
    rate: Rate = 15.0
    min_score: OpenFraction = 0.35
    search_seconds: PositiveFloat = 0.5
    sweep_seconds: PositiveFloat | None = 1.9
    turned_sweep_seconds: PositiveFloat | None = 12.0
    memory_seconds: PositiveFloat = 2.0


class WindowParams(FrozenModel):
    sampling: Literal["auto", "sliding", "whole"] = "auto"
    travel: bool | Literal["auto"] = "auto"
    upright: bool | Literal["auto"] = "auto"
    falls: list[str] | Literal["auto"] = "auto"
    seconds: PositiveFloat | Literal["auto"] = "auto"
    frames: Annotated[int, Field(ge=2, le=512)] = 16
    stride: PositiveFloat = 0.2
    min_confidence: Fraction = 0.2


class FeatureParams(FrozenModel):
    table_rows: NonNegativeInt = 20_000


class TextParams(FrozenModel):
    encoder: str | None = "ViT-B-32-quickgelu"
    pretrained: str = "openai"


class MsgGcnParams(FrozenModel):
    width: Width = 0.5
    heads: PositiveInt = 4
    enhanced_dynamics: bool = True
    bones: bool = True
    joint_type: bool = True
    frame_index: bool = True
    pooling: Literal["none", "global", "parts", "both"] = "both"
    temporal_layers: Annotated[int, Field(ge=2, le=8)] = 3
    dropout: Dropout = 0.2


Stream = Literal["joint", "joint_velocity", "bone", "bone_velocity", "angle", "angle_velocity"]
AngleFamily = Literal["local", "centre", "pairwise"]
Descriptor = Literal["orientation", "speed", "fiducials", "point_cloud"]


class EfArgcnParams(FrozenModel):
    width: Width = 0.5
    streams: Annotated[list[Stream], Field(min_length=1)] = [
        "joint",
        "joint_velocity",
        "bone",
        "bone_velocity",
        "angle",
    ]
    angles: Annotated[list[AngleFamily], Field(min_length=1)] = ["local", "centre", "pairwise"]
    depth: Annotated[int, Field(ge=1, le=8)] = 3
    attention: Literal["arfam", "self_attention", "none"] = "arfam"
    attention_layers: list[PositiveInt] | Literal["all"] = "all"
    attention_heads: Literal[1, 2, 4, 8] = 1
    skeleton_graph: bool = False
    joint_type: bool = True
    frame_index: bool = True
    activation: Literal["relu", "sigmoid"] = "relu"
    pool_joints: Literal["before_time", "after_time"] = "before_time"
    dropout: Dropout = 0.2

    @model_validator(mode="after")
    def _check_attention_layers(self) -> "EfArgcnParams":
        if self.attention_layers != "all" and max(self.attention_layers, default=0) > self.depth:
            raise ValueError(f"attention_layers contains a layer above depth={self.depth}")
        return self


class KdaCnnParams(FrozenModel):
    descriptors: Annotated[list[Descriptor], Field(min_length=1)] = ["orientation", "speed", "fiducials", "point_cloud"]
    kda: bool = True
    landmarks: Annotated[int, Field(ge=8, le=8192)] = 1024
    gamma: PositiveFloat = 1.0
    shrinkage: OpenFraction = 0.1
    dropout: Dropout = 0.2


class StGcnParams(FrozenModel):
    width: Width = 0.5
    dropout: Dropout = 0.0


class CtrGcnParams(FrozenModel):
    width: Width = 0.5


class ModelParams(FrozenModel):
    model: Literal["msg_gcn", "ef_argcn", "kda_cnn", "st_gcn", "ctr_gcn"] = "msg_gcn"
    msg_gcn: MsgGcnParams = MsgGcnParams()
    ef_argcn: EfArgcnParams = EfArgcnParams()
    kda_cnn: KdaCnnParams = KdaCnnParams()
    st_gcn: StGcnParams = StGcnParams()
    ctr_gcn: CtrGcnParams = CtrGcnParams()


class AugmentParams(FrozenModel):
    mirror: bool = True
    rotation: Annotated[float, Field(ge=0, le=180)] = 6.0
    yaw: Annotated[float, Field(ge=0, le=180)] = 60.0
    stretch: Annotated[float, Field(ge=0, le=0.5)] = 0.2
    tempo: Annotated[float, Field(ge=0, le=0.5)] = 0.15
    joint_dropout: Dropout = 0.05
    view_share: OpenFraction = 0.3


class TrainParams(ModelParams):
    init_from: str | None = "auto"
    seed: NonNegativeInt = 0
    epochs: PositiveInt | Literal["auto"] = "auto"
    batch_size: Annotated[int, Field(ge=2)] = 32
    no_action_share: OpenFraction = 0.25
    hard_negative_fraction: Annotated[float, Field(ge=0, lt=1)] = 0.0
    recipe: Literal["one_cycle", "muon", "paper"] = "one_cycle"
    learning_rate: PositiveFloat = 0.003
    backbone_rate: Fraction = 0.3
    weight_decay: NonNegativeFloat = 0.3
    label_smoothing: Fraction = 0.1
    mixup: NonNegativeFloat = 0.8
    text_weight: NonNegativeFloat = 0.1
    centre_text: bool = True
    augment: AugmentParams = AugmentParams()


class RobustnessParams(FrozenModel):
    missing_joints: list[OpenFraction] = [0.1, 0.2, 0.3]
    speeds: list[PositiveFloat] = [0.75, 1.5, 2.0]
    window_shares: list[OpenFraction] = [0.5, 0.75]


class EventParams(FrozenModel):
    recall: OpenFraction = 0.9
    false_event_cost: PositiveFloat = 1.0
    min_seconds: NonNegativeFloat = 0.4
    bridge_seconds: NonNegativeFloat = 0.6
    report_all: bool = False


class Params(FrozenModel):
    dataset: DatasetParams = DatasetParams()
    preprocess: PreprocessParams = PreprocessParams()
    views: ViewParams = ViewParams()
    perception: PerceptionParams = PerceptionParams()
    window: WindowParams = WindowParams()
    features: FeatureParams = FeatureParams()
    text: TextParams = TextParams()
    train: TrainParams = TrainParams()
    robustness: RobustnessParams = RobustnessParams()
    events: EventParams = EventParams()
