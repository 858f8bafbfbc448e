"""The resume file of an interrupted training."""

import io
from collections.abc import Sequence
from pathlib import Path

import torch

from aeroact.utils.files import write_bytes

type _Component = torch.nn.Module | torch.optim.Optimizer


def write_state(path: Path, state: object) -> None:
    """Write `state` to `path` atomically."""
    torch.save(state, buffer := io.BytesIO())  # on a full disk, torch's own writer raises no OSError
    write_bytes(path, buffer.getvalue())


def save_components(path: Path, step: int, components: Sequence[_Component]) -> None:
    """Write the states of `components` before `step` to `path`."""
    write_state(path, (step, *(component.state_dict() for component in components)))


def restore_components(path: Path, components: Sequence[_Component]) -> int:
    """Restore `components` from `path` if it exists, and return the step at which training continues."""
    if not path.exists():
        return 0
    step, *states = torch.load(path, "cpu", weights_only=True)
    for component, state in zip(components, states, strict=True):
        component.load_state_dict(state)
    return int(step)
