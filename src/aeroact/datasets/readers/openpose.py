"""The format `openpose`: a clip is a directory with one JSON file per frame."""

from pathlib import Path

import numpy as np

from aeroact.datasets.dataset import Dataset, wrap_parse_errors
from aeroact.datasets.labels.labelled_files import read_labelled_files
from aeroact.datasets.readers.linking import link_poses
from aeroact.params import DatasetParams
from aeroact.skeleton.poses import Tracks
from aeroact.utils.records import read_json

# Joint indices, by the joint count of the models COCO and BODY_25. The neck, pelvis and feet are dropped, so that a
# classifier trained on these skeletons also accepts YOLO's.
COCO17_FROM_OPENPOSE = {
    18: [0, 15, 14, 17, 16, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10],
    25: [0, 16, 15, 18, 17, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11],
}
_FRAME_GLOB = "[!.]*_keypoints.json"


def read_dataset(path: Path, params: DatasetParams) -> Dataset:
    """Return the labelled frame directories at `path`, for `params`."""
    return read_labelled_files(path, params, lambda x: x.is_dir() and any(x.glob(_FRAME_GLOB)), "frame directory")


def read_tracks(directory: Path, frame_rate: float) -> Tracks:
    """Return the COCO-17 tracks in the frame files in `directory`, timed at `frame_rate`."""
    frames, poses, videos = [], [], set()
    for file in sorted(directory.glob(_FRAME_GLOB)):
        with wrap_parse_errors(file, "OpenPose's NAME_FRAME_keypoints.json, with 18 or 25 joints"):
            video, _, frame = file.name.removesuffix("_keypoints.json").rpartition("_")
            videos.add(video)
            if len(videos) > 1:
                raise ValueError(f"its directory also contains {min(videos - {video})}; use one directory per video")
            for person in read_json(file)["people"]:
                joints = np.array(person["pose_keypoints_2d"], np.float32).reshape(-1, 3)
                poses.append(joints[COCO17_FROM_OPENPOSE[len(joints)]])
                frames.append(int(frame))
    return link_poses(directory, np.array(frames, int), np.reshape(poses, (-1, 17, 3)), frame_rate)
