import numpy as np

from aeroact.params import PreprocessParams
from aeroact.video.frame_buffer import FrameBuffer
from aeroact.video.preprocess import preprocess_frame


def test_preprocess_frame_applies_blur_and_grayscale():
    image = np.zeros((21, 21, 3), np.uint8)
    image[:, 10:] = (200, 100, 50)
    frame = FrameBuffer(image)
    assert preprocess_frame(frame, PreprocessParams()) is frame
    assert preprocess_frame(frame, PreprocessParams(grayscale=True)).image[0, -1].tolist() == [124] * 3
    assert 20 < preprocess_frame(frame, PreprocessParams(blur=2)).image[0, 8, 0] < 80
