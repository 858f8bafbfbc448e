"""Detecting truncated files, which FFmpeg reads to their end without an error."""

from pathlib import Path

_TS_PACKET_SIZES = (188, 192, 204)
_EBML_HEADER_BYTES = 12  # at most 4 of id and 8 of size
_SEGMENT_ID = bytes.fromhex("18538067")


def is_truncated(path: Path, format_name: str) -> bool:
    """Return whether the file at `path`, in FFmpeg's format `format_name`, ends within one of its elements."""
    if "matroska" in format_name:
        return _is_matroska_truncated(path)
    if format_name == "mpegts":
        return all(path.stat().st_size % packet_size for packet_size in _TS_PACKET_SIZES)
    boxes = scan_mp4_boxes(path) if "mp4" in format_name else {}
    return not (boxes.get(b"mdat", True) and boxes.get(b"moof", True))


def scan_mp4_boxes(path: Path) -> dict[bytes, bool]:
    """Return, for each type of top-level box in the MP4 file at `path`, whether its last box is complete."""
    boxes, offset, file_size = {}, 0, path.stat().st_size
    with path.open("rb") as file:
        while (header := file.read(16))[4:8].isalpha():
            length = int.from_bytes(header[:4], "big")
            length = int.from_bytes(header[8:], "big") if length == 1 else length or file_size - offset
            offset += max(8, length)
            boxes[header[4:8]] = offset <= file_size
            file.seek(min(offset, file_size))
    return boxes


def _is_matroska_truncated(path: Path) -> bool:
    """Skip the elements of known size, and enter those of unknown size, which a live recorder writes."""
    offset, file_size = 0, path.stat().st_size
    with path.open("rb", buffering=0) as file:
        while offset < file_size:
            file.seek(offset)
            header = file.read(_EBML_HEADER_BYTES).ljust(_EBML_HEADER_BYTES, b"\x80")
            id_length = 9 - header[0].bit_length()
            size_length = 9 - header[id_length].bit_length()
            if id_length > 4 or size_length > 8:
                return False  # padding, or corruption, which the demuxer reports
            unknown_size = 2 ** (7 * size_length) - 1
            size = int.from_bytes(header[id_length : id_length + size_length], "big") & unknown_size
            offset += id_length + size_length + (0 if size == unknown_size else size)
            if header.startswith(_SEGMENT_ID) and size != unknown_size:
                break
    return offset > file_size
