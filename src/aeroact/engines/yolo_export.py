"""The one-time conversion of Ultralytics weights to ONNX, the only part of perception that needs torch.

Every model family gets the same interface. The input is uint8 RGB [N, H, W, 3]. For each stride S the outputs are maps
[N, channels, H / S, W / S]: `score_S`, the person logit; `box_S`, the distances in cells from a cell's centre to the
left, top, right and bottom sides; and for a pose model `joints_S`, each joint's x and y in cells from the cell's
corner, and its logit.
"""

import logging
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2

from aeroact.engines.engine import ONNX_OPSET, Engine, check_parity, disable_tensorrt
from aeroact.engines.weights import find_weights, load_sample_photo
from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.utils.cache import protect_entry, read_entry, write_entry
from aeroact.utils.fork import is_library_inherited
from aeroact.utils.hashing import compute_cache_key, hash_file
from aeroact.utils.source_digest import hash_source
from aeroact.utils.system import get_cache_directory

logger = logging.getLogger(__name__)

_PERSON_CLASSES = ("person", "people", "pedestrian", "human", "swimmer", "floater")
_HEAD_TYPES = ("Detect", "v10Detect", "Pose", "Pose26")
_JOINT_COUNT = 17
_TOLERANCE = 5e-3  # in cells or logits: rounding errors accumulate over hundreds of layers


def convert_yolo_weights(weights: str, base_directory: Path = Path(), classes: Sequence[str] | None = None) -> Path:
    """Return the cached ONNX conversion of `weights`, a release or a path relative to `base_directory`.

    It detects `classes` as people; by default, the classes that have a common name for a person.
    """
    weights_path = find_weights(weights, base_directory)
    if weights_path.suffix == ".onnx":
        if classes:
            raise AeroactError(f"{weights}: `classes` has no effect on an ONNX detector, whose classes are fixed")
        return weights_path
    cache_key = compute_cache_key(hash_file(weights_path), classes, ONNX_OPSET, hash_source([Path(__file__)]))
    onnx_path = protect_entry(get_cache_directory() / "onnx" / f"{cache_key}.onnx")
    if read_entry(onnx_path) is None:
        if not find_spec("ultralytics"):
            hint = "install that, or use a bundle trained on video"
            raise AeroactError(f"{weights_path}: converting it needs the extra `train`; {hint}")
        logger.info("converting %s to ONNX (once)", weights_path.name)
        with tempfile.TemporaryDirectory() as directory, _isolate_ultralytics(), disable_tensorrt():
            _export_onnx(weights_path, classes, temporary_path := Path(directory, onnx_path.name))
            write_entry(onnx_path, temporary_path.read_bytes())
    return onnx_path


@contextmanager
def _isolate_ultralytics() -> Iterator[None]:
    """Contain the effects of importing Ultralytics: it writes settings, prints a banner and sets OMP_NUM_THREADS=1."""
    names = ("YOLO_CONFIG_DIR", "OMP_NUM_THREADS")
    original_variables = {name: os.environ[name] for name in names if name in os.environ}
    ultralytics_logger = logging.getLogger("ultralytics")
    was_disabled, ultralytics_logger.disabled = ultralytics_logger.disabled, True
    os.environ["YOLO_CONFIG_DIR"] = str(get_cache_directory())
    try:
        yield
    finally:
        ultralytics_logger.disabled = was_disabled
        for name in names:
            os.environ.pop(name, None)
        os.environ.update(original_variables)


def _export_onnx(weights_path: Path, classes: Sequence[str] | None, output_path: Path) -> None:
    import torch

    if is_library_inherited("torch"):  # OpenMP would wait for the parent's threads
        torch.set_num_threads(1)

    class OutputMaps(torch.nn.Module):
        """The network without its decoding, which the caller applies to only a few cells out of thousands."""

        def __init__(self) -> None:
            super().__init__()
            self.network = _load_network(weights_path)
            self.head = self.network.model[-1]
            self.head.forward = lambda levels: levels
            self.class_indices = find_person_classes(weights_path, self.network.names, classes)

        def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
            levels = self.network(image.float().permute(0, 3, 1, 2) / 255)  # TensorRT supports only Cast on uint8
            return {
                f"{name}_{int(self.head.stride[level])}": values
                for level, features in enumerate(levels)
                for name, values in _compute_level_maps(self.head, level, features, self.class_indices).items()
            }

    model = OutputMaps().eval()
    trace_input, test_input = (cv2.resize(load_sample_photo(), size)[None] for size in [(256, 320), (128, 192)])
    expected = export_image_model(model, trace_input, test_input, output_path)
    check_parity(weights_path, Engine(output_path)(test_input), expected, _TOLERANCE)


def export_image_model(model: Any, trace_input: Array, test_input: Array, output_path: Path) -> tuple[Array, ...]:
    """Write the torch `model`, traced on `trace_input`, to `output_path`, and return its outputs for `test_input`."""
    import torch

    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        expected = {name: values.numpy() for name, values in model(torch.from_numpy(test_input)).items()}
        torch.onnx.export(
            model,
            (torch.from_numpy(trace_input),),
            output_path,
            input_names=["image"],
            output_names=list(expected),
            dynamic_axes={"image": {0: "batch", 1: "height", 2: "width"}},
            opset_version=ONNX_OPSET,
            dynamo=False,
        )
    return tuple(expected.values())


def _compute_level_maps(head: Any, level: int, features: Any, class_indices: list[int]) -> dict[str, Any]:
    import torch

    # A YOLOv10 or YOLO26 that was saved fused has only its one-to-one branches.
    all_branches = head.one2one if head.end2end else head.one2many
    branches = {name: layers[level] for name, layers in all_branches.items() if layers}
    box = branches["box_head"](features)
    if head.reg_max > 1:  # each side is a distribution over distances
        distances = torch.arange(head.reg_max, dtype=box.dtype).view(1, -1, 1, 1)
        box = torch.cat([torch.conv2d(side.softmax(1), distances) for side in box.split(head.reg_max, 1)], 1)
    maps = {"score": branches["cls_head"](features)[:, class_indices].max(1, keepdim=True).values, "box": box}
    if "kpts_head" in branches:  # YOLO26 predicts offsets in cells from the cell's centre
        centre = torch.tensor([0.5, 0.5, 0] * _JOINT_COUNT).view(-1, 1, 1)
        maps["joints"] = branches["kpts_head"](branches["pose_head"](features)) + centre
    elif "pose_head" in branches:  # other families predict them in units of two cells from the corner
        maps["joints"] = branches["pose_head"](features) * torch.tensor([2.0, 2, 1] * _JOINT_COUNT).view(-1, 1, 1)
    return maps


def find_person_classes(source: Path, class_names: dict[int, str], classes: Sequence[str] | None) -> list[int]:
    """Return the keys of `class_names`, from the file `source`, that are `classes` or a common name for a person."""
    index_by_name = {name.casefold(): index for index, name in class_names.items()}
    hint = f"its classes are {', '.join(class_names.values())}"
    if missing_names := [name for name in classes or () if name.casefold() not in index_by_name]:
        raise AeroactError(f"{source}: has no class '{missing_names[0]}'; {hint}")
    indices = [index_by_name[name] for name in map(str.casefold, classes or _PERSON_CLASSES) if name in index_by_name]
    if not indices and len(class_names) > 1:
        raise AeroactError(f"{source}: specify the person classes (perception.classes, or --class); {hint}")
    return indices or list(class_names)


def _load_network(weights_path: Path) -> Any:
    from ultralytics.nn.modules import C2f
    from ultralytics.nn.tasks import load_checkpoint

    try:
        network = load_checkpoint(str(weights_path))[0]
        network.end2end = False  # Ultralytics' default for prediction
        network.fuse(verbose=False)
    except Exception:  # unpickling can raise any exception
        raise AeroactError(f"{weights_path}: not Ultralytics weights, or corrupt ones") from None
    head = network.model[-1]
    if type(head).__name__ not in _HEAD_TYPES or getattr(head, "nk", 3 * _JOINT_COUNT) != 3 * _JOINT_COUNT:
        expected = "a YOLO detector, or a pose model with COCO's 17 keypoints"
        raise AeroactError(f"{weights_path}: unsupported {type(head).__name__} head; expected {expected}")
    for module in network.modules():
        if isinstance(module, C2f):
            module.forward = module.forward_split
    return network
