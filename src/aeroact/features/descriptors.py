"""KDA-CNN's four per-frame descriptors of positions [N, T, V, C]."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from aeroact.features.geometry import compute_length, compute_velocity, create_averaging_matrix
from aeroact.params import Descriptor
from aeroact.skeleton.layouts import Layout

# The paper's 15 keypoints are the ends of these parts; its navel is the hips' midpoint. Radii are in torso lengths.
_LIMBS = [("shoulder", "elbow", 0.1), ("elbow", "wrist", 0.08), ("hip", "knee", 0.15), ("knee", "ankle", 0.11)]
BODY_PARTS = [
    ("neck", "head", 0.2),
    ("pelvis", "neck", 0.32),
    *((f"{side}_{inner}", f"{side}_{outer}", radius) for side in ("left", "right") for inner, outer, radius in _LIMBS),
]
_DEFAULT_RADIUS = 0.1
_BAND_COUNT, _LINES_PER_BAND = 4, 4
_OVERSHOOT_PENALTY = 6.0  # the rate at which a part's half-width decreases beyond its top and bottom
_SOFTMAX_SCALE = 20.0
_SURFACE_POINT_COUNT = 6


class Descriptors(nn.Module):
    """The descriptors of the paper's 15 keypoints or, if `layout` lacks any of them, of its own joints and bones."""

    keypoints: Tensor
    inner: Tensor
    outer: Tensor
    pairs: Tensor
    radius: Tensor
    heights: Tensor
    sphere: Tensor

    def __init__(self, layout: Layout, frame_seconds: float) -> None:
        super().__init__()
        self.frame_seconds = frame_seconds
        parts = BODY_PARTS
        if not all(layout.get_landmark_indices(end) for part in parts for end in part[:2]):
            parts = [(first, second, _DEFAULT_RADIUS) for first, second, _ in layout.bones]
        names = list(dict.fromkeys(end for part in parts for end in part[:2]))
        keypoints = create_averaging_matrix(layout, [layout.get_landmark_indices(name) for name in names])
        first, second = torch.triu_indices(len(names), len(names), 1)
        # A golden-angle spiral distributes any number of points evenly over a sphere.
        axial = torch.linspace(-1, 1, 2 * _SURFACE_POINT_COUNT + 1)[1::2]
        azimuth = torch.arange(_SURFACE_POINT_COUNT) * math.pi * (3 - math.sqrt(5))
        radial = (1 - axial**2).sqrt()
        buffers = {
            "keypoints": keypoints,
            "inner": keypoints[[names.index(part[0]) for part in parts]],
            "outer": keypoints[[names.index(part[1]) for part in parts]],
            "pairs": keypoints[second] - keypoints[first],
            "radius": torch.tensor([[part[2]] for part in parts]),
            "heights": torch.linspace(0, 1, 2 * _BAND_COUNT * _LINES_PER_BAND + 1)[1::2],
            "sphere": torch.stack([axial, radial * azimuth.cos(), radial * azimuth.sin()], dim=-1),
        }
        for name, value in buffers.items():
            self.register_buffer(name, value, persistent=False)

    def forward(self, position: Tensor, name: Descriptor) -> Tensor:
        """Return the descriptor `name` of `position`, flattened to [N, T, values]."""
        return getattr(self, f"compute_{name}")(position).flatten(2)

    def compute_orientation(self, position: Tensor) -> Tensor:
        """Return the cosine and sine of each keypoint pair's atan2 in `position`; unlike it, they are continuous."""
        pairs = self.pairs @ position
        return pairs / compute_length(pairs)

    def compute_speed(self, position: Tensor) -> Tensor:
        """Return the speed of each keypoint in `position`, in torso lengths per second."""
        return compute_length(compute_velocity(self.keypoints @ position)) / self.frame_seconds

    def _compute_ellipsoids(self, position: Tensor) -> tuple[Tensor, Tensor]:
        """Return the centre and the semi-major axis of each part: [N, T, parts, C]."""
        inner, outer = self.inner @ position, self.outer @ position
        return (outer + inner) / 2, (outer - inner) / 2

    def compute_fiducials(self, position: Tensor) -> Tensor:
        """Return the extrema [N, T, points, 2] of the silhouette borders of `position`, per horizontal band."""
        centre, axis = self._compute_ellipsoids(position[..., :2])
        (x, y), (axis_x, axis_y) = centre.split(1, dim=-1), axis.split(1, dim=-1)  # [N, T, parts, 1]
        # An ellipse as a covariance: its major axis, plus its radius in every direction.
        xx, yy, xy = axis_x**2 + self.radius**2, axis_y**2 + self.radius**2, axis_x * axis_y
        top, bottom = (y - yy.sqrt()).min(2, keepdim=True).values, (y + yy.sqrt()).max(2, keepdim=True).values
        lines = top + (bottom - top) * self.heights  # [N, T, 1, lines]
        offset = (lines - y) / yy.sqrt()
        clamped = offset.clamp(-1, 1)
        midpoint = x + clamped * xy / yy.sqrt()
        # The penalty keeps a border continuous in the pose, which export parity requires.
        penalty = _OVERSHOOT_PENALTY * (offset - clamped).abs() * yy.sqrt()
        half_width = ((xx - xy**2 / yy) * (1 - clamped**2) + 1e-4).sqrt() - penalty
        borders = torch.stack([(midpoint - half_width).min(2).values, (midpoint + half_width).max(2).values], dim=2)
        shape = (-1, int(position.shape[1]), _BAND_COUNT, _LINES_PER_BAND)
        borders, lines = borders.reshape(*shape[:2], 2, *shape[2:]), lines.reshape(*shape[:2], 1, *shape[2:])
        extrema = []
        for sign in (-1, 1):
            weights = torch.softmax(sign * _SOFTMAX_SCALE * borders, dim=-1)
            extrema.append(torch.stack([sign * (sign * borders).max(-1).values, (weights * lines).sum(-1)], dim=-1))
        return torch.stack(extrema, dim=4).flatten(2, 4)

    def compute_point_cloud(self, position: Tensor) -> Tensor:
        """Return surface points [N, T, parts, points, 3] of the ellipsoids of `position`. A 2-D pose has depth 0."""
        centre, axis = self._compute_ellipsoids(F.pad(position, (0, 1)) if position.shape[-1] == 2 else position)
        x, y, z = (axis / compute_length(axis)).unbind(-1)
        lateral = torch.stack([y, -x, torch.zeros_like(x)], dim=-1)  # perpendicular to the part, in the image plane
        frontal = torch.stack([x * z, y * z, -(x * x + y * y)], dim=-1)
        minor_axes = [self.radius * vector / compute_length(lateral) for vector in (lateral, frontal)]
        return centre.unsqueeze(3) + self.sphere @ torch.stack([axis, *minor_axes], dim=3)
