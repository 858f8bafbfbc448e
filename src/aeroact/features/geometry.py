"""Velocities, bones and angles of positions [N, T, V, C]. Numbers in brackets are EF-ARGCN's equations."""

from collections.abc import Collection, Sequence

import torch
from torch import Tensor, nn

from aeroact.params import AngleFamily
from aeroact.skeleton.layouts import Layout

_LENGTH_EPSILON = 0.01  # torso lengths; the direction of a shorter vector is noise
_PAIRED_LANDMARKS = ("hand", "elbow", "knee", "foot")


def compute_velocity(x: Tensor) -> Tensor:  # (2), (4), (6)
    """Return the backward difference of `x` [N, T, ...] in time, which is zero in the first frame."""
    return x - torch.cat([x[:, :1], x[:, :-1]], dim=1)


def compute_length(vectors: Tensor) -> Tensor:
    """Return the norms [..., 1] of `vectors`, strictly positive so that quotients and gradients stay finite."""
    return (vectors.square().sum(-1, keepdim=True) + _LENGTH_EPSILON**2).sqrt()


def create_averaging_matrix(layout: Layout, groups: Sequence[list[int]]) -> Tensor:
    """Return the matrix [groups, V] that maps the joints of `layout` to the mean of each of the index `groups`."""
    return torch.stack([torch.eye(len(layout.joints))[group].mean(0) for group in groups])


def create_bone_matrix(layout: Layout) -> Tensor:  # (5)
    """Return the matrix [V, V] that maps the joints of `layout` to the bone that ends at each joint."""
    identity = torch.eye(len(layout.joints))
    return identity - identity[layout.get_joint_indices(*map(layout.get_parent_joint, layout.joints))]


def create_adjacency_matrix(layout: Layout) -> Tensor:
    """Return the symmetric binary adjacency [V, V] of the edges of `layout`."""
    adjacency = torch.zeros(len(layout.joints), len(layout.joints))
    for first, second in layout.edges:
        adjacency[first, second] = adjacency[second, first] = 1
    return adjacency


def _compute_angle(vertex: Tensor, first: Tensor, second: Tensor) -> Tensor:  # (1)
    """Return 1 - cos of the angle at `vertex`, in [0, 2]. It tends to 0 as `first` or `second` approaches `vertex`."""
    first, second = ((end - vertex) / compute_length(end - vertex) for end in (first, second))
    return (first.square().sum(-1) * second.square().sum(-1)) * (1 - (first * second).sum(-1))


class JointAngles(nn.Module):
    """Up to seven angles per joint from `families`. An angle whose endpoints `layout` lacks is omitted."""

    neighbours: Tensor
    landmarks: Tensor
    is_ranked_earlier: Tensor

    def __init__(self, layout: Layout, families: Collection[AngleFamily]) -> None:
        super().__init__()
        self.register_buffer("neighbours", create_adjacency_matrix(layout), persistent=False)
        self.register_buffer("is_ranked_earlier", torch.ones_like(self.neighbours).tril(-1), persistent=False)
        get_indices = layout.get_landmark_indices
        spine = [get_indices("neck"), get_indices("pelvis")]
        pairs = [[get_indices(f"{side}_{name}") for side in ("left", "right")] for name in _PAIRED_LANDMARKS]
        self.has_local, self.has_centre = "local" in families, "centre" in families and all(spine)
        endpoints = [spine] * self.has_centre + [pair for pair in pairs if "pairwise" in families and all(pair)]
        groups = [group for pair in endpoints for group in pair]
        self.register_buffer("landmarks", create_averaging_matrix(layout, groups) if groups else None, persistent=False)
        self.angle_count = self.has_local + self.has_centre + len(endpoints)

    def forward(self, position: Tensor) -> Tensor:
        """Return the angles [N, T, V, angle_count] of `position`."""
        angles = [self._compute_local_angle(position).unsqueeze(-1)] if self.has_local else []
        if self.landmarks is not None:
            endpoints = (self.landmarks @ position).unsqueeze(2)  # [N, T, 1, 2 * pairs, C]
            joint = position.unsqueeze(3)
            if self.has_centre:  # at the pelvis, between the neck and the joint
                angles.append(_compute_angle(endpoints[:, :, :, 1:2], endpoints[:, :, :, :1], joint))
            angles.append(_compute_angle(joint, endpoints[:, :, :, 0::2], endpoints[:, :, :, 1::2]))
        return torch.cat(angles, dim=-1)

    def _compute_local_angle(self, position: Tensor) -> Tensor:
        """Return the angle between each joint's two most active neighbours, or zero if it has only one."""
        activity = compute_length(compute_velocity(position)).mean(1)  # (3): [N, V, 1]
        # Ties and near ties resolve to the lower index, so that every engine selects the same pair.
        margin = activity.transpose(1, 2) - activity + 1e-5 * (2 * self.is_ranked_earlier - 1)
        ranks = self.neighbours @ (margin > 0).to(position.dtype).transpose(1, 2)  # [N, joint, neighbour]
        first, second = (((ranks - rank).abs() < 0.5) * self.neighbours for rank in (0, 1))
        has_second = second.sum(-1).unsqueeze(1)
        return has_second * _compute_angle(position, first.unsqueeze(1) @ position, second.unsqueeze(1) @ position)
