"""Runs in MMPose's environment, and so imports nothing from aeroact. Arguments: CONFIG CHECKPOINT OUTPUT DIRECTORY.

The graph includes the model's normalisation and decoding, so that every head has the same interface: RTMPose's input,
and the outputs `keypoints` [N, joints, 2] in input pixels and `scores`. The result of `inference_topdown` for the BGR
`image` and the `boxes` in DIRECTORY/inputs.npz is written to DIRECTORY/keypoints.npy.
"""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from mmpose.apis import inference_topdown, init_model
from torch import Tensor
from torch.nn import functional as F

_MEAN, _STD = torch.tensor([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]]).view(2, 1, 3, 1, 1)
_OUTPUT_NAMES = ["keypoints", "scores"]
_PAIRED_JOINTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_COCO_JOINTS = ["nose", *(f"{side}_{joint}" for joint in _PAIRED_JOINTS for side in ("left", "right"))]


class EndToEndModel(torch.nn.Module):
    """A top-down `model` with its preprocessing and its codec's decoding."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.codec = model, model.head.decoder
        self.input_size = torch.tensor(self.codec.input_size, dtype=torch.float32)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the keypoints and scores for `image`, which is normalised as for RTMPose."""
        preprocessor, rgb = self.model.data_preprocessor, image * _STD + _MEAN
        image = rgb if preprocessor._channel_conversion else rgb.flip(1)
        if preprocessor._enable_normalize:
            image = (image - preprocessor.mean) / preprocessor.std
        return self._decode_output(self.model.head(self.model.extract_feat(image)))

    def _decode_output(self, output: Any) -> tuple[Tensor, Tensor]:
        codec, codec_type = self.codec, type(self.codec).__name__
        if codec_type == "SimCCLabel" and not codec.use_dark:
            (x_score, x), (y_score, y) = (axis.max(-1) for axis in output)
            return torch.stack([x, y], -1) / codec.simcc_split_ratio, torch.minimum(x_score, y_score)
        if codec_type in ("RegressionLabel", "IntegralRegressionLabel"):
            points = output[0] if isinstance(output, tuple) else output
            has_sigmas = points.shape[-1] == 4
            scores = 1 - points[..., 2:].sigmoid().mean(-1) if has_sigmas else torch.ones_like(points[..., 0])
            return points[..., :2] * self.input_size, scores
        is_udp = codec_type == "UDPHeatmap" and codec.heatmap_type == "gaussian"
        if codec_type != "MSRAHeatmap" and not is_udp:
            sys.exit(f"unsupported {codec_type} codec or options; expected SimCC, MSRA, Gaussian UDP or regression")
        heatmaps = output[-1] if isinstance(output, list) else output
        points, scores = _find_peaks(heatmaps, codec.blur_kernel_size if is_udp or codec.unbiased else None, is_udp)
        heatmap_size = torch.tensor(codec.heatmap_size, dtype=torch.float32)
        return points * self.input_size / (heatmap_size - 1 if is_udp else heatmap_size), scores


def _find_peaks(heatmaps: Tensor, blur_size: int | None, is_udp: bool) -> tuple[Tensor, Tensor]:
    """Return peaks and scores. A peak moves a quarter cell along the gradient, or with `blur_size` by a Newton step."""
    joint_count, height, width = map(int, heatmaps.shape[1:])
    scores, peak_index = heatmaps.flatten(2).max(-1)
    row = torch.div(peak_index, width, rounding_mode="floor")
    column = peak_index - row * width
    if blur_size:
        gaussian = torch.from_numpy(cv2.getGaussianKernel(blur_size, 0)).float()
        kernel = (gaussian * gaussian.T).repeat(joint_count, 1, 1, 1)
        blurred = F.conv2d(heatmaps, kernel, padding=blur_size // 2, groups=joint_count)
        heatmaps = blurred * (scores / blurred.flatten(2).max(-1).values)[..., None, None]
        heatmaps = (heatmaps.clamp(1e-3, 50) if is_udp else heatmaps.clamp(min=1e-10)).log()

    def get_value(x_offset: int, y_offset: int) -> Tensor:
        index = (row + y_offset).clamp(0, height - 1) * width + (column + x_offset).clamp(0, width - 1)
        return heatmaps.flatten(2).gather(2, index[..., None])[..., 0]

    dx, dy = (get_value(1, 0) - get_value(-1, 0)) / 2, (get_value(0, 1) - get_value(0, -1)) / 2
    step = torch.stack([dx, dy], -1).sign() / 4
    if blur_size:
        spacing = 1 if is_udp else 2  # the two codecs use different finite-difference stencils
        dxx = (get_value(spacing, 0) - 2 * get_value(0, 0) + get_value(-spacing, 0)) / spacing**2
        dyy = (get_value(0, spacing) - 2 * get_value(0, 0) + get_value(0, -spacing)) / spacing**2
        dxy = (get_value(1, 1) - get_value(1, -1) - get_value(-1, 1) + get_value(-1, -1)) / 4
        if is_udp:
            dxy = (get_value(1, 1) - 2 * get_value(0, 0) + get_value(-1, -1) - dxx - dyy) / 2
        determinant = dxx * dyy - dxy * dxy
        newton_step = torch.stack([dxy * dy - dyy * dx, dxy * dx - dxx * dy], -1) / determinant[..., None]
        step = torch.where(determinant[..., None] != 0, newton_step, torch.zeros_like(newton_step))
    is_interior = (column > 1) & (column < width - 2) & (row > 1) & (row < height - 2)
    return torch.stack([column, row], -1) + (step if is_udp else step * is_interior[..., None]), scores


def export_model(config: str, checkpoint: str, output_path: str, directory: str) -> None:
    """Write the model of `config` and `checkpoint` to `output_path`, and its reference keypoints to `directory`."""
    model = init_model(config, checkpoint, "cpu", {"model": {"test_cfg": {"flip_test": False}}})
    if type(model).__name__ != "TopdownPoseEstimator":
        sys.exit(f"it is a {type(model).__name__}, not a top-down model")
    if [model.dataset_meta["keypoint_id2name"].get(joint) for joint in range(len(_COCO_JOINTS))] != _COCO_JOINTS:
        sys.exit("its first 17 keypoints are not COCO's")
    inputs = np.load(Path(directory, "inputs.npz"))
    people = inference_topdown(model, inputs["image"], inputs["boxes"].astype(np.float32))
    keypoints = [person.pred_instances.keypoints[0, : len(_COCO_JOINTS)] for person in people]
    np.save(Path(directory, "keypoints.npy"), keypoints)

    width, height = model.head.decoder.input_size
    trace_inputs = (torch.zeros(1, 3, height, width),)
    is_udp = type(model.head.decoder).__name__ == "UDPHeatmap"  # `TopDownModel` selects its warp by the input's name
    names: dict[str, Any] = {"input_names": ["udp_input" if is_udp else "input"], "output_names": _OUTPUT_NAMES}
    torch.onnx.export(EndToEndModel(model).eval(), trace_inputs, output_path, opset_version=16, **names)


if __name__ == "__main__":
    export_model(*sys.argv[1:])
