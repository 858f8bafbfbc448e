"""Hard-negative mining. Real water has thousands of specks per person, and random patches show few of the worst."""

import numpy as np
import torch
from torch.nn import functional as F

from aeroact.detectors.annotations import Category
from aeroact.detectors.loss import create_targets, find_background_cells
from aeroact.detectors.network import DetectorNetwork
from aeroact.detectors.patches import Location, PatchSampler
from aeroact.perception.compact_detector import STRIDE

_TILE_SIDE = 480
_PEAKS_PER_TILE, _LOCATIONS_PER_TILE = 12, 3


@torch.no_grad()
def find_false_positives(network: DetectorNetwork, sampler: PatchSampler, tile_count: int) -> list[Location]:
    """Return the background locations that `network` scores highest in `tile_count` random tiles of `sampler`."""
    device, peaks = network.eval().head.weight.device, []
    for _ in range(tile_count):
        tile = sampler.sample_tile(_TILE_SIDE)
        logits = network(torch.from_numpy(tile.image[None]).to(device))[:, Category.PERSON].cpu()
        is_background = torch.from_numpy(find_background_cells(create_targets(tile.boxes, tile.categories, _TILE_SIDE)))
        is_peak = is_background & (logits == F.max_pool2d(logits, 5, 1, 2))
        best_logits, cells = logits.where(is_peak, -torch.inf).flatten().topk(_PEAKS_PER_TILE)
        for logit, cell in zip(best_logits.tolist(), cells.tolist(), strict=True):
            row, column = divmod(cell, logits.shape[-1])
            peaks.append((logit, tile.locate_point((np.array([column, row]) + 0.5) * STRIDE)))
    return [x for logit, x in sorted(peaks, reverse=True)[: _LOCATIONS_PER_TILE * tile_count] if logit > -np.inf]
