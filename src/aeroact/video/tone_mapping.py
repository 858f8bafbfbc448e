"""Converting HDR and wide-gamut RGB to BT.709, on which the pose models were trained.

PyAV's wheels have no `zscale` filter, and swscale needs several seconds to prepare the same conversion.
"""

from collections.abc import Iterable
from functools import cache

import av
import cv2
import numpy as np

from aeroact.skeleton.poses import Array

HDR_TRANSFERS = _PQ, _HLG = 16, 18  # values of FFmpeg's `AVColorTransferCharacteristic`
_UNSPECIFIED, _BT2020 = 2, 9  # values of `AVColorPrimaries`
_BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
_BT2020_LUMINANCE = np.array([[0.2627, 0.678, 0.0593]])
_REFERENCE_WHITE, _HLG_PEAK, _PQ_PEAK = 203, 1000, 10_000  # cd/m², from ITU-R BT.2408
_DISPLAY_GAMMA, _HLG_GAMMA = 2.4, 1.2
DEFAULT_PEAK = _HLG_PEAK / _REFERENCE_WHITE
_MIN_KNEE = 0.7  # the fraction of reference white above which the brightest footage is compressed
_PEAK_PERCENTILE, _PEAK_STEP = 99, 0.25
_TABLE_SCALE = 1024  # entries of the encoding table per unit of the square root of linear light


class ToneMapper:
    """Converts RGB of the transfer characteristic `transfer`, and of BT.2020 primaries if `is_wide_gamut`.

    Highlights are compressed so that `peak`, a multiple of reference white, becomes white.
    """

    def __init__(self, transfer: int, is_wide_gamut: bool, peak: float) -> None:
        self._is_hlg = transfer == _HLG
        self._matrix = (_BT2020_TO_BT709 if is_wide_gamut else np.eye(3)) * _TABLE_SCALE**2
        self._decoding_table = _decode_transfer(np.linspace(0, 1, 256), transfer).astype(np.float32)
        light = (np.arange(10 * _TABLE_SCALE) / _TABLE_SCALE) ** 2
        if peak > 1:
            knee = max(_MIN_KNEE, 1 / peak)
            excess = (light - knee).clip(0)
            light += excess / (1 + excess * (1 / (1 - knee) - 1 / (peak - knee))) - excess
        self._encoding_table = (255 * light.clip(0, 1) ** (1 / _DISPLAY_GAMMA)).round().astype(np.uint8)
        self._grey_levels = self(np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3))[0, :, 1]

    def __call__(self, image: Array) -> Array:
        """Return the 8-bit RGB `image` in BT.709."""
        light: Array = cv2.LUT(image, self._decoding_table)
        if self._is_hlg:  # scene light, to which a display applies a gamma by luminance
            light *= cv2.pow(cv2.transform(light, _BT2020_LUMINANCE), _HLG_GAMMA - 1)[..., None]
        light = cv2.transform(light, self._matrix)
        indices = np.sqrt(light.clip(0, out=light), out=light).astype(np.uint16)
        return self._encoding_table.take(indices)

    def find_source_level(self, level: int) -> int:
        """Return the grey level that is converted to `level`."""
        return min(255, int(np.searchsorted(self._grey_levels, level)))


_get_cached_tone_mapper = cache(ToneMapper)


def measure_peak(frames: Iterable[av.VideoFrame]) -> float:
    """Return the luminance of the highlights in the HDR `frames`, as a multiple of reference white, at least 1."""
    peaks = []
    for frame in frames:
        thumbnail = frame.to_ndarray(width=256, height=144, format="rgb24", threads=1)
        signal = np.percentile(cv2.cvtColor(thumbnail, cv2.COLOR_RGB2GRAY), [_PEAK_PERCENTILE]) / 255
        peaks.append(_decode_transfer(signal, frame.color_trc).item() ** (_HLG_GAMMA if frame.color_trc == _HLG else 1))
    return max(1.0, round(max(peaks, default=DEFAULT_PEAK) / _PEAK_STEP) * _PEAK_STEP)


def get_tone_mapper(frame: av.VideoFrame, peak: float) -> ToneMapper | None:
    """Return the converter for the colour tags of `frame`, or None if it needs none. `peak` applies to HDR."""
    is_hdr = frame.color_trc in HDR_TRANSFERS
    is_wide_gamut = frame.color_primaries == _BT2020 or (is_hdr and frame.color_primaries == _UNSPECIFIED)
    if not (is_hdr or is_wide_gamut):
        return None
    return _get_cached_tone_mapper(frame.color_trc, is_wide_gamut, peak if is_hdr else 1.0)


def _decode_transfer(signal: Array, transfer: int) -> Array:
    """Return the linear light of `signal`, from 0 to 1, relative to reference white. See ITU-R BT.2100."""
    if transfer == _PQ:
        power = signal ** (1 / 78.84375)
        light = ((power - 0.8359375).clip(0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
        return light * _PQ_PEAK / _REFERENCE_WHITE
    if transfer == _HLG:
        light = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        return light * (_HLG_PEAK / _REFERENCE_WHITE) ** (1 / _HLG_GAMMA)
    return signal**_DISPLAY_GAMMA
