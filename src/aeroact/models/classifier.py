"""The classifier that is trained, saved and exported: a backbone, a linear head and class prototypes."""

from collections.abc import Collection
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import update_bn

from aeroact.errors import AeroactError
from aeroact.models.adaptation import adapt_weights, find_missing_joints
from aeroact.models.ctr_gcn import CtrGcn
from aeroact.models.ef_argcn import EfArgcn
from aeroact.models.familiarity import FamiliarityScorer, compute_posture
from aeroact.models.kda_cnn import KdaCnn
from aeroact.models.layers import Backbone
from aeroact.models.msg_gcn import MsgGcn
from aeroact.models.st_gcn import StGcn
from aeroact.params import ModelParams
from aeroact.skeleton.layouts import Layout
from aeroact.skeleton.poses import Array
from aeroact.skeleton.windows import WindowConfig
from aeroact.utils.files import write_bytes

_METADATA_KEY = "aeroact"
_INFERENCE_BATCH_SIZE = 16  # the activations of a larger batch leave the CPU cache
_TARGET_LOGIT, _RIDGE = 6, 1.0


class ModelConfig(ModelParams):
    """The configuration that a checkpoint stores to rebuild its model."""

    labels: list[str]
    layout: Layout
    window: WindowConfig
    has_travel_input: bool = False  # older checkpoints read `window.travel` from the joints' positions
    credits: list[str] = []  # for the data on which the weights were pretrained

    @classmethod
    def from_params(cls, params: ModelParams, labels: list[str], layout: Layout, window: WindowConfig) -> Self:
        """Return the configuration of the architecture in `params` for `labels`, `layout` and `window`."""
        architecture = {name: getattr(params, name) for name in ModelParams.model_fields}
        return cls(labels=labels, layout=layout, window=window, has_travel_input=window.travel, **architecture)

    def find_incompatibility(self, source: ModelConfig) -> str | None:
        """Return why this model cannot start from the weights of a `source` model, or None if it can."""
        is_adaptable = source.model == "msg_gcn"
        if (self.layout.joints, self.layout.dimensions) != (source.layout.joints, source.layout.dimensions):
            if not is_adaptable:
                return f"its layout is {source.layout.name}; expected {self.layout.name}"
            if missing := find_missing_joints(source.layout, self.layout):
                return f"its layout is {source.layout.name}; a mapping to {self.layout.name} needs {missing[0]} in both"
        if source.model == "kda_cnn" and self.labels != source.labels:
            return "a KDA projection is valid only for the classes that it was fitted to"
        settings: dict[str, tuple[object, object]] = {"train.model": (self.model, source.model)}
        if not is_adaptable:
            settings["window.frames"] = (self.window.frames, source.window.frames)
        for key, expected in getattr(source, source.model):
            if key != "dropout":
                settings[f"train.{source.model}.{key}"] = (getattr(getattr(self, source.model), key), expected)
        changes = [f"{key} to {expected}" for key, (actual, expected) in settings.items() if actual != expected]
        return f"to fine-tune that model, set {', '.join(changes)}" if changes else None


def _create_backbone(config: ModelConfig) -> Backbone:
    match config.model:
        case "msg_gcn":
            return MsgGcn(config.layout, config.window.frames, config.msg_gcn, config.has_travel_input)
        case "ef_argcn":
            return EfArgcn(config.layout, config.window.frames, config.ef_argcn)
        case "kda_cnn":
            return KdaCnn(config.layout, config.window, len(config.labels), config.kda_cnn)
        case "st_gcn":
            return StGcn(config.layout, config.st_gcn)
        case "ctr_gcn":
            return CtrGcn(config.layout, config.ctr_gcn)


class ActionClassifier(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.backbone = _create_backbone(config)
        self.head = nn.Linear(self.backbone.channels, len(config.labels))
        coordinate_count = len(config.layout.joints) * config.layout.dimensions
        self.familiarity = FamiliarityScorer(len(config.labels), self.backbone.channels, coordinate_count)

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Return the class probabilities and the familiarity of `windows`, both [N, classes]."""
        embeddings = self.backbone(windows)
        return torch.softmax(self.head(embeddings), dim=-1), self.familiarity(embeddings, compute_posture(windows))

    def load_pretrained_weights(self, pretrained: ActionClassifier) -> None:
        """Copy the backbone of `pretrained`, and the rows of its head for the labels that both models have."""
        target, source = self.config, pretrained.config
        if cause := target.find_incompatibility(source):
            raise AeroactError(f"train.init_from: {cause}")
        weights = pretrained.backbone.state_dict()
        if target.model == "msg_gcn":
            own_weights = self.backbone.state_dict()
            weights = own_weights | adapt_weights(weights, source.layout, target.layout, own_weights)
        self.backbone.load_state_dict(weights)
        self.config = target.model_copy(update={"credits": source.credits})
        for index, label in enumerate(target.labels):
            if label in source.labels:
                self.head.weight.data[index] = pretrained.head.weight.data[source.labels.index(label)]
                self.head.bias.data[index] = pretrained.head.bias.data[source.labels.index(label)]

    @torch.no_grad()
    def fit_head(self, windows: Array, targets: Array, labels: Collection[str]) -> None:
        """Fit the head's rows for `labels` to `windows` and `targets` by ridge regression.

        The large gradients of a random head would destroy pretrained features in the first steps. The batch-norm
        statistics are estimated first, as the pretrained ones do not hold for another layout.
        """
        batches = self._split_batches(windows)
        update_bn(batches[: len(batches) // 2], self.backbone)
        embeddings = torch.cat(list(map(self.eval().backbone, batches)))
        logits = _TARGET_LOGIT * F.one_hot(torch.from_numpy(targets), len(self.config.labels)).float()
        centred = embeddings - embeddings.mean(0)
        covariance = centred.T @ centred
        covariance += (_RIDGE * covariance.diagonal().mean() + 1e-6) * torch.eye(len(covariance))
        weight = torch.linalg.solve(covariance, centred.T @ logits).T
        bias = logits.mean(0) - weight @ embeddings.mean(0)
        rows = [self.config.labels.index(label) for label in labels]
        self.head.weight[rows], self.head.bias[rows] = weight[rows], bias[rows]

    def _split_batches(self, windows: Array) -> list[Tensor]:
        return [batch.to(self.head.weight.device) for batch in torch.from_numpy(windows).split(_INFERENCE_BATCH_SIZE)]

    @torch.no_grad()
    def predict(self, windows: Array) -> tuple[Array, Array]:
        """Switch to evaluation mode, and return the class probabilities and the familiarity of `windows`."""
        scores, familiarity = zip(*map(self.eval(), self._split_batches(windows)), strict=True)
        return torch.cat(scores).cpu().numpy(), torch.cat(familiarity).cpu().numpy()

    @torch.no_grad()
    def fit_prototypes(self, windows: Array, targets: Array, mirrored_count: int = 0) -> None:
        """Fit the class prototypes to `windows` and `targets`, whose last `mirrored_count` rows are mirror images.

        It leaves the model on the CPU, in evaluation mode.
        """
        embeddings = torch.cat(list(map(self.eval().backbone, self._split_batches(windows)))).cpu()
        postures = compute_posture(torch.from_numpy(windows))
        self.cpu().familiarity.fit(embeddings, postures, torch.from_numpy(targets), mirrored_count)

    def save(self, path: Path) -> None:
        """Write the weights and the configuration to the safetensors file at `path`."""
        write_bytes(path, save(self.state_dict(), {_METADATA_KEY: self.config.model_dump_json()}))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Return the model in the checkpoint at `path`, in evaluation mode."""
        try:
            with safe_open(path, "pt") as file:
                model = cls(ModelConfig.model_validate_json(file.metadata()[_METADATA_KEY]))
            model.load_state_dict(load_file(path))
        except SafetensorError, KeyError, TypeError, ValueError, RuntimeError:
            raise AeroactError(f"{path}: not an aeroact classifier, or a corrupt one") from None
        return model.eval()
