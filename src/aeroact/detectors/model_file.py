"""The ONNX file of a detector: one or more networks, of which the first searches and tracks, and all verify."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from aeroact.detectors.network import DetectorNetwork
from aeroact.engines.engine import Engine, check_parity, disable_tensorrt
from aeroact.engines.yolo_export import export_image_model
from aeroact.errors import AeroactError
from aeroact.perception.compact_detector import BOAT_OUTPUT, SEARCH_OUTPUTS, VERIFICATION_OUTPUTS
from aeroact.skeleton.poses import Array
from aeroact.utils.files import write_atomically

_HALF_SUFFIX = ".half"


class _OutputMaps(nn.Module):
    """`networks` with the outputs of a converted YOLO model for the first, and the mean maps of all."""

    def __init__(self, networks: Sequence[DetectorNetwork]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        first, *others = (network(images) for network in self.networks)
        *search_maps, _ = _decode_maps(first)
        mean_maps = _decode_maps(sum(others, first) / len(self.networks))
        return dict(zip((*SEARCH_OUTPUTS, *VERIFICATION_OUTPUTS, BOAT_OUTPUT), (*search_maps, *mean_maps), strict=True))


def _decode_maps(maps: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Return the person logit, the distances to the sides of the box, and the boat logit in a network's `maps`."""
    person, boat, offsets, log_sizes = maps.split([1, 1, 2, 2], 1)
    radii = log_sizes.exp() / 2
    return person, torch.cat([radii - offsets, radii + offsets], 1), boat


def export_networks(networks: Sequence[DetectorNetwork], path: Path, test_images: Array) -> None:
    """Write `networks`, rounded to float16, to the ONNX file at `path`, if its outputs match on `test_images`."""
    for network in networks:
        network.cpu().fold_normalisation()
        network.half().float()
    with write_atomically(path) as temporary_path, disable_tensorrt():
        expected = export_image_model(
            _OutputMaps(networks).eval(), test_images[:1, :64, :96], test_images, temporary_path
        )
        _store_weights_as_float16(temporary_path)
        check_parity(path, Engine(temporary_path)(test_images), expected)


def _store_weights_as_float16(path: Path) -> None:
    """Halve the size of the ONNX file at `path`. It still computes in float32."""
    graph = (model := onnx.load(path, "protobuf")).graph
    for weights in graph.initializer:
        name, values = weights.name, onnx.numpy_helper.to_array(weights).astype(np.float16)
        weights.CopyFrom(onnx.numpy_helper.from_array(values, name + _HALF_SUFFIX))
        graph.node.insert(0, onnx.helper.make_node("Cast", [weights.name], [name], to=onnx.TensorProto.FLOAT))
    onnx.save(model, path, "protobuf")


def load_networks(path: Path) -> list[DetectorNetwork]:
    """Return the networks that `export_networks` wrote to `path`, with their normalisation folded."""
    try:
        initialisers = onnx.load(path, "protobuf", load_external_data=False).graph.initializer
        state = {x.name.removesuffix(_HALF_SUFFIX): torch.tensor(onnx.numpy_helper.to_array(x)) for x in initialisers}
        networks = [DetectorNetwork() for name in state if name.endswith(".head.bias")]
        for network in networks:
            network.fold_normalisation()
        _OutputMaps(networks).load_state_dict(state)
    except Exception:  # protobuf, ONNX and torch each have their own exception types
        networks = []
    if not networks:
        raise AeroactError(f"{path}: not a detector that `aeroact detector train` wrote")
    return networks
