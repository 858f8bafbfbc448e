"""Video from a photo of the sea: a camera pans across it, and sun glints drift and flash on the water."""

from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np

_GLINTS_PER_MEGAPIXEL = 60
_GLINT_SECONDS, _GLINT_SPEED = (0.1, 0.6), 25  # the speed is in pixels per second


@dataclass(frozen=True)
class Pan:
    """A window of `size` that moves by `travel` pixels in `seconds`, filmed at `frame_rate`."""

    size: tuple[int, int]
    travel: tuple[int, int]
    seconds: float = 10
    frame_rate: int = 15

    def compute_offset(self, time: float) -> np.ndarray:
        """Return the window's top left corner in the photo at `time` seconds."""
        return (np.array(self.travel) * time / self.seconds).round().astype(int)

    def write_video(self, photo: np.ndarray, path: Path) -> None:
        """Write the pan across the RGB `photo` to `path` as H.264."""
        (width, height), rng = self.size, np.random.default_rng(0)
        count = round(_GLINTS_PER_MEGAPIXEL * photo[..., 0].size / 1e6 * self.seconds / np.mean(_GLINT_SECONDS))
        starts, lifetimes = rng.uniform(-0.5, self.seconds, count), rng.uniform(*_GLINT_SECONDS, count)
        origins, velocities = rng.uniform(0, photo.shape[1::-1], (count, 2)), rng.normal(0, _GLINT_SPEED, (count, 2))
        radii = rng.lognormal(0.7, 0.5, (count, 1)) * rng.uniform((1, 0.6), (2.5, 1), (count, 2))
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", self.frame_rate, {"crf": "21", "preset": "superfast"})
            stream.codec_context.width, stream.codec_context.height = self.size
            for time in np.arange(0, self.seconds, 1 / self.frame_rate):
                left, top = offset = self.compute_offset(time)
                image = photo[top : top + height, left : left + width].copy()
                for row in np.flatnonzero((starts < time) & (time < starts + lifetimes)):
                    age = time - starts[row]
                    centre, axes = (
                        origins[row] + age * velocities[row] - offset,
                        radii[row] * np.sin(np.pi * age / lifetimes[row]),
                    )
                    cv2.ellipse(image, (centre.tolist(), (2 * axes).tolist(), 0), (255, 252, 240), -1, cv2.LINE_AA)
                yuv = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(yuv, format="yuv420p")))
            container.mux(stream.encode())
