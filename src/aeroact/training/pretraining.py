"""Pretraining of the backbone `motion`: `python -m aeroact.training.pretraining MOTION_CAPTURE OUTPUT_DIRECTORY`."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn import functional as F

from aeroact.datasets.synthesis.mocap import CMU_CREDIT, Take, read_takes
from aeroact.errors import report_errors
from aeroact.models.classifier import ActionClassifier, ModelConfig
from aeroact.models.export import export_embedding
from aeroact.models.layers import ChannelNorm
from aeroact.models.msg_gcn import MsgGcn
from aeroact.params import ModelParams, MsgGcnParams, TextParams
from aeroact.recognition.backbone import BACKBONE_PATH, BACKBONE_WINDOW, EMBEDDING_PATH
from aeroact.skeleton.layouts import COCO17
from aeroact.skeleton.poses import Array
from aeroact.text.encoders import embed_texts
from aeroact.training.distributed import DistributedContext
from aeroact.training.losses import TextLoss
from aeroact.training.motion_batches import TARGET_SIZE, VIEW_TARGET_SIZE, MotionSampler
from aeroact.training.muon import Muon
from aeroact.training.resumption import restore_components, save_components
from aeroact.training.schedule import TrapezoidSchedule
from aeroact.training.trainer import create_weight_groups
from aeroact.utils.hashing import compute_cache_key
from aeroact.utils.source_digest import hash_imported_code
from aeroact.utils.system import get_cache_directory, track_progress

_STEP_COUNT, _PAIR_COUNT, _CHECKPOINT_INTERVAL = 27_000, 32, 250
_LEARNING_RATE, _WEIGHT_DECAY = 0.004, 0.05
_SCHEDULE = TrapezoidSchedule(warm_up_step_count=50, decay_fraction=0.5)
_HALF_RATE_FRACTION = 0.8  # of the steps, which use half of the frames and cost half as much
_TEMPERATURE = 0.15
_LOSS_WEIGHTS = {"contrast": 1.0, "lifting": 45.0, "view": 6.0, "text": 0.4}
_UNDESCRIBED = ("", "unknown", "clean", "cleaned")


class PretrainingObjective(nn.Module):
    """`backbone` and the heads of its losses. `text_embeddings` [descriptions, dimensions] are the text targets."""

    def __init__(self, backbone: MsgGcn, text_embeddings: Array) -> None:
        super().__init__()
        self.backbone, channels = backbone, backbone.channels
        hidden_layer = nn.Linear(channels, channels, bias=False), ChannelNorm(channels), nn.ReLU()
        self.projection = nn.Sequential(*hidden_layer, nn.Linear(channels, channels // 2))
        self.lifting, self.view = nn.Linear(channels, TARGET_SIZE), nn.Linear(channels, VIEW_TARGET_SIZE)
        self.text_loss = TextLoss(torch.from_numpy(text_embeddings[:, None]), channels, should_centre=True)

    def forward(
        self, windows: Tensor, targets: Tensor, view_targets: Tensor, text_indices: Tensor
    ) -> dict[str, Tensor]:
        """Return the losses of these fields of a `MotionBatch`. `text_indices` is -1 without a text."""
        frame_features = self.backbone.convolve_frames(self.backbone.encode_spatial_features(windows)[0])
        embeddings = frame_features.max(dim=1).values
        directions = F.normalize(self.projection(embeddings), dim=-1)
        logits = (directions @ directions.T / _TEMPERATURE).fill_diagonal_(-torch.inf)
        has_text = text_indices >= 0
        return {
            "contrast": F.cross_entropy(logits, torch.arange(len(logits), device=logits.device) ^ 1),
            "lifting": F.smooth_l1_loss(self.lifting(frame_features), targets, beta=0.1),
            "view": F.smooth_l1_loss(self.view(frame_features), view_targets, beta=0.25),
            "text": self.text_loss(embeddings[has_text, None], text_indices[has_text]).nan_to_num(),
        }


def index_descriptions(takes: list[Take]) -> tuple[list[str], Array]:
    """Return the distinct descriptions of `takes`, as plain words, and the index of each take's, or -1 for none."""
    texts = [re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", take.description).lower() for take in takes]
    texts = [" ".join(re.sub(r"\(2 subjects.*|cleaned|grs|\d", "", text).split()) for text in texts]
    descriptions = sorted(set(texts) - set(_UNDESCRIBED))
    return descriptions, np.array([-1 if text in _UNDESCRIBED else descriptions.index(text) for text in texts])


def pretrain_backbone(
    takes: list[Take], text_embeddings: Array, text_indices: Array, step_count: int, resume_path: Path
) -> ActionClassifier:
    """Return a classifier whose backbone has learned for `step_count` steps from `takes`, resuming from `resume_path`.

    `text_indices` has the row of `text_embeddings` that describes each take.
    """
    torch.manual_seed(0)
    params = ModelParams(msg_gcn=MsgGcnParams(dropout=0))
    config = ModelConfig.from_params(params, [""], COCO17, BACKBONE_WINDOW)  # its head is unused
    model = ActionClassifier(config.model_copy(update={"credits": [CMU_CREDIT]}))
    assert isinstance(model.backbone, MsgGcn)
    device, sampler = DistributedContext().device, MotionSampler(takes)
    objective = PretrainingObjective(model.backbone, text_embeddings).to(device)
    groups = create_weight_groups(list(objective.parameters()), _LEARNING_RATE, _WEIGHT_DECAY)
    optimiser = Muon(groups, model.backbone.parameters())
    first_step = restore_components(resume_path, [objective, optimiser])
    mean_losses = dict.fromkeys(_LOSS_WEIGHTS, 0.0)
    for step in (bar := track_progress(range(first_step, step_count), "pretrain", "step")):
        frame_count = BACKBONE_WINDOW.frames // (2 if step < _HALF_RATE_FRACTION * step_count else 1)
        *arrays, take_indices = sampler.sample_batch(_PAIR_COUNT, frame_count, np.random.default_rng(step))
        losses = objective(*(torch.from_numpy(x).to(device) for x in (*arrays, text_indices[take_indices])))
        objective.zero_grad()
        torch.stack([_LOSS_WEIGHTS[name] * loss for name, loss in losses.items()]).sum().backward()
        _SCHEDULE.set_learning_rate(optimiser, _LEARNING_RATE, step, step_count)
        optimiser.step()
        for name, loss in losses.items():
            mean_losses[name] += (loss.item() - mean_losses[name]) / min(step - first_step + 1, 100)
        bar.set_postfix(mean_losses, refresh=False)
        if (step + 1) % _CHECKPOINT_INTERVAL == 0:
            save_components(resume_path, step + 1, [objective, optimiser])
    return model.cpu().eval()


def build_backbone(
    motion_capture: Path, output_directory: Path, step_count: Annotated[int, typer.Option(min=1)] = _STEP_COUNT
) -> None:
    """Pretrain for `step_count` steps on the takes in `motion_capture`, and write the files to `output_directory`."""
    takes = [take for take in read_takes(motion_capture) if not take.is_held_out]
    descriptions, text_indices = index_descriptions(takes)
    text_embeddings = embed_texts(descriptions, TextParams(), get_cache_directory() / "text")
    source_digest = hash_imported_code(Path(__file__))
    key = compute_cache_key(descriptions, [(take.name, take.joints.sum()) for take in takes], step_count, source_digest)
    resume_path = get_cache_directory() / "training" / f"{key}.pt"
    model = pretrain_backbone(takes, text_embeddings, text_indices, step_count, resume_path)
    model.save(output_directory / BACKBONE_PATH.name)
    windows = MotionSampler(takes).sample_batch(4, BACKBONE_WINDOW.frames, np.random.default_rng(0)).windows
    export_embedding(model.backbone, windows, output_directory / EMBEDDING_PATH.name)
    resume_path.unlink(missing_ok=True)


if __name__ == "__main__":
    with report_errors():
        typer.run(build_backbone)
