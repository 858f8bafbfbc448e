"""Pretrained weights, and the sample photo on which converted models are checked."""

import logging
import os
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from aeroact.errors import AeroactError, require_extra
from aeroact.skeleton.poses import Array
from aeroact.utils.hashing import hash_file
from aeroact.utils.system import get_cache_directory

logger = logging.getLogger(__name__)

SAMPLE_PHOTO_BOXES = np.array([[48, 398, 246, 903], [222, 405, 345, 858], [668, 392, 810, 878]])  # its people, xyxy


class Release(NamedTuple):
    """A publisher's weights file."""

    url: str
    sha256: str
    licence: str


RELEASES = {
    "yolo11n-pose.pt": Release(
        "https://github.com/ultralytics/assets/releases/download/v8.3.0/yolo11n-pose.pt",
        "869e83fcdffdc7371fa4e34cd8e51c838cc729571d1635e5141e3075e9319dc0",
        "AGPL-3.0",
    ),
    "rtmpose-s.zip": Release(
        "https://download.openmmlab.com/mmpose/v1/projects/rtmposev1/onnx_sdk/"
        "rtmpose-s_simcc-body7_pt-body7_420e-256x192-acd4a1ef_20230504.zip",
        "7673922e531014906ca4f0f239b7e233b740146a10b632deaa2a28d45470d802",
        "Apache-2.0",
    ),
}


DETECTOR_DIRECTORY = Path(__file__).parents[1] / "pretrained" / "detectors"
SEA_DETECTOR = "sea"
DETECTOR_CREDITS = {  # of the shipped detectors
    SEA_DETECTOR: "trained on SeaDronesSee (Varga et al., WACV 2022; CC0)",
    "thermal": "trained on HIT-UAV (Suo et al., Scientific Data 2023; CC BY 4.0)",
}


def find_weights(name: str, base_directory: Path = Path()) -> Path:
    """Return the file `name` from `base_directory`, AEROACT_WEIGHTS or the cache; else download it from `RELEASES`.

    A name in `DETECTOR_CREDITS` is a shipped detector.
    """
    if name in DETECTOR_CREDITS:
        return DETECTOR_DIRECTORY / f"{name}.onnx"
    cache_directory = get_cache_directory() / "weights"
    weights_directory = Path(os.environ.get("AEROACT_WEIGHTS") or cache_directory)
    release = RELEASES.get(name)
    for directory in (base_directory, weights_directory, cache_directory):
        if (path := directory / name).is_file():
            if not release or hash_file(path) == release.sha256:
                return path
            if directory != cache_directory:  # a damaged download is repeated
                raise AeroactError(f"{path}: its SHA-256 differs from the release's; download it from {release.url}")
    hint = f"put {Path(name).name} in {weights_directory}, or in a directory that AEROACT_WEIGHTS names"
    if release is None:
        raise AeroactError(f"{name}: no such weights; {hint}")

    import pooch

    logger.info("downloading %s (%s)", release.url, release.licence)
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(release.url, release.sha256, fname=name, path=cache_directory))
    except (OSError, ValueError) as error:
        cause = "its SHA-256 differs" if "SHA256" in str(error) else type(error).__name__
        raise AeroactError(f"cannot download {release.url} ({cause}); {hint}") from None


def load_sample_photo() -> Array:
    """Return Ultralytics' photo of people at a bus as RGB, without importing that package."""
    require_extra("ultralytics")
    package = find_spec("ultralytics")
    assert package and package.origin
    return np.asarray(cv2.imread(str(Path(package.origin).with_name("assets") / "bus.jpg"), cv2.IMREAD_COLOR_RGB))
