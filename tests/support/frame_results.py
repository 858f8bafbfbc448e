"""Results of a frame, as the outputs receive them."""

import numpy as np

from aeroact.outputs.frame_result import FrameResult
from aeroact.recognition.events import TrackStatus
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.reader import Frame
from tests.support.flights import create_poses

GREY_BUFFER = FrameBuffer(np.full((720, 1280, 3), 120, np.uint8))


def create_status(track, action=None, score=0.9, **fields):
    return TrackStatus(track=track, action=action, score=action and score, **fields)


def create_result(statuses, boxes=None, buffer=GREY_BUFFER, **fields):
    """Return a file's result with a person without a pose for each of `statuses`, in `boxes` or side by side."""
    boxes = [(100 + 250 * i, 200, 250 + 250 * i, 600) for i in range(len(statuses))] if boxes is None else boxes
    poses = create_poses(*boxes, tracks=[status.track for status in statuses])
    return FrameResult(Frame(0, 0.0, buffer), poses, statuses, **{"marshaller": None, "delay": None} | fields)
