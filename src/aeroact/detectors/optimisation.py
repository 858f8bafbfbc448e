"""The training loop of a detector, with hard-negative mining. It resumes exactly after an interruption."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from aeroact.detectors.annotations import AnnotatedImage, Scene, compute_flight_weights
from aeroact.detectors.loss import compute_loss, create_targets
from aeroact.detectors.mining import find_false_positives
from aeroact.detectors.network import DetectorNetwork
from aeroact.detectors.patches import PATCH_SIDE, PatchSampler
from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.training.distributed import DistributedContext
from aeroact.training.muon import Muon
from aeroact.training.resumption import restore_components, save_components
from aeroact.training.schedule import TrapezoidSchedule
from aeroact.training.trainer import create_weight_groups
from aeroact.utils.system import track_progress
from aeroact.video.frame_buffer import FrameBuffer

_BATCH_SIZE, _EPOCH_STEP_COUNT = 24, 250
_LEARNING_RATE, _FINE_TUNING_RATE, _WEIGHT_DECAY = 0.006, 0.0006, 0.04
_SCHEDULE = TrapezoidSchedule(warm_up_step_count=40, decay_fraction=0.7)
_MAX_GRADIENT_NORM = 5.0
_MAX_POOL_PIXELS = 500_000_000  # of the decoded images of one epoch

type _Pixels = dict[int, tuple[FrameBuffer, Array]]


def optimise_network(
    network: DetectorNetwork,
    images: Sequence[AnnotatedImage],
    scene: Scene,
    step_count: int,
    resume_path: Path,
    on_epoch: Callable[[dict[str, float], int], None] = lambda metrics, step: None,
    has_scenery: bool = False,
) -> None:
    """Train `network` for `step_count` steps on `images` of `scene`, resuming from `resume_path` if it exists.

    After each epoch, it writes `resume_path` and calls `on_epoch` with the mean loss and the step count.
    With `has_scenery`, patches of sea also show rendered boats and shores.
    """
    device = DistributedContext().device
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    is_pretrained = not any(isinstance(module, torch.nn.BatchNorm2d) for module in network.modules())
    learning_rate = _FINE_TUNING_RATE if is_pretrained else _LEARNING_RATE
    weights = list(network.parameters())
    optimiser = Muon(create_weight_groups(weights, learning_rate, _WEIGHT_DECAY), weights)
    pixels: _Pixels = {}
    first_step = restore_components(resume_path, [network, optimiser])
    for start in (bar := track_progress(range(first_step, step_count, _EPOCH_STEP_COUNT), "train", "epoch")):
        rng, losses = np.random.default_rng(start), []
        pixels = _load_image_pool(images, pixels, rng)
        sampler = PatchSampler(images, pixels, scene, rng, has_scenery)
        stop = min(start + _EPOCH_STEP_COUNT, step_count)
        if start or is_pretrained:
            sampler.set_false_positives(find_false_positives(network, sampler, (stop - start) * 2 // 3))
        network.train()
        for step in range(start, stop):
            patches = [sampler.sample_patch() for _ in range(_BATCH_SIZE)]
            targets = np.stack([create_targets(patch.boxes, patch.categories, PATCH_SIDE) for patch in patches])
            maps = network(torch.from_numpy(np.stack([patch.image for patch in patches])).to(device))
            loss = compute_loss(maps, torch.from_numpy(targets).to(device))
            network.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(weights, _MAX_GRADIENT_NORM)
            _SCHEDULE.set_learning_rate(optimiser, learning_rate, step, step_count)
            optimiser.step()
            losses.append(loss.item())
        if not np.isfinite(mean_loss := float(np.mean(losses))):
            raise AeroactError(f"training diverged before step {stop}")
        save_components(resume_path, stop, [network, optimiser])
        bar.set_postfix(loss=mean_loss, refresh=False)
        on_epoch({"loss": mean_loss}, stop)


def _load_rgb_pixels(image: AnnotatedImage) -> tuple[FrameBuffer, Array]:
    """Return the pixels and boxes of `image`. Patches are warped faster from RGB than from a JPEG's three planes."""
    frame, image_boxes = image.load_pixels()
    return FrameBuffer(frame.image), image_boxes


def _load_image_pool(images: Sequence[AnnotatedImage], previous: _Pixels, rng: np.random.Generator) -> _Pixels:
    """Return a sample of `images` of up to `_MAX_POOL_PIXELS`. It takes over the `previous` pool's decoded images."""
    order = rng.choice(len(images), len(images), False, compute_flight_weights([image.flight for image in images]))
    pixels: _Pixels = {}
    pixel_count = 0
    for index in order.tolist():
        if index not in previous and previous and len(previous) + len(pixels) < len(images):
            previous.popitem()  # the two pools together stay within the limit
        pixels[index] = previous.pop(index) if index in previous else _load_rgb_pixels(images[index])
        pixel_count += math.prod(pixels[index][0].size)
        if pixel_count >= _MAX_POOL_PIXELS:
            break
    return pixels
