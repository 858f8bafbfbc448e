"""Checksums and a size limit for the caches. An entry's path is `<cache>/<kind>/<key><suffix>`."""

import os
import re
import sys
import tempfile
import weakref
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from aeroact.errors import AeroactError
from aeroact.utils.files import write_bytes, write_text

if sys.platform != "win32":  # Windows cannot open a directory to lock it, so nothing is evicted there
    import fcntl

_DEFAULT_LIMIT_GB = 10
_EVICTION_FRACTION = 0.1  # of the limit, freed in addition to the excess, so that the next writes need no scan
# Not `weights` or `tensorrt`: a drone can neither download nor build them.
_EVICTABLE_SUFFIXES = {
    "code": "json",
    "frames": "json",
    "mocap": "npz",
    "onnx": "onnx",
    "openvino": "blob",
    "text": "npy",
    "tracks": "parquet",
    "training": "pt",
}
_LEASE_DIRECTORY = ".leases"
_free_bytes: dict[Path, float] = {}  # by cache: what this process may write before it scans that cache again


def get_checksum_path(path: Path) -> Path:
    """Return the path of the checksum of the entry at `path`."""
    return path.with_name(f".{path.name}.crc32")


def read_entry(path: Path) -> bytes | None:
    """Return the content of the entry at `path` and record its use. Return None if it is missing or damaged."""
    try:
        checksum, content = get_checksum_path(path).read_bytes(), path.read_bytes()
    except OSError:
        return None
    _record_use(path)
    return content if checksum == _compute_checksum(content).encode() else None


def write_entry(path: Path, content: bytes) -> None:
    """Write `content` and its checksum to the entry at `path`, and evict entries if that exceeds the size limit."""
    write_bytes(path, content)
    write_text(get_checksum_path(path), _compute_checksum(content))
    if path.parent.name in _EVICTABLE_SUFFIXES:
        directory = path.parents[1]
        _free_bytes[directory] = _free_bytes.get(directory, -1) - len(content)
        if _free_bytes[directory] < 0:
            _evict_entries(directory, _get_limit())


def protect_entry(path: Path) -> Path:
    """Protect the entry at `path` from eviction until this process exits, and return `path`."""
    return _get_process_lease(path.parents[1]).protect_entry(path)


@cache
def _get_process_lease(directory: Path) -> "CacheLease":
    return CacheLease(directory)


class CacheLease:
    """Protects entries of the cache at `directory` from eviction by any process, until it is garbage-collected.

    A lease is a locked file that lists the entries. The kernel releases the lock if the process is killed.
    """

    def __init__(self, directory: Path) -> None:
        self._directory, self._descriptor = directory, None
        self._missing_paths: set[Path] = set()
        limit = _get_limit()
        with suppress(OSError):  # a read-only cache
            (directory / _LEASE_DIRECTORY).mkdir(parents=True, exist_ok=True)
            with _lock_path(directory):
                descriptor, name = tempfile.mkstemp(dir=directory / _LEASE_DIRECTORY)
                weakref.finalize(self, _release_lease, descriptor, Path(name), os.getpid(), self._missing_paths, limit)
                os.fchmod(descriptor, 0o644)  # other users may share the cache
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                self._descriptor = descriptor

    def protect_entry(self, path: Path) -> Path:
        """Protect the entry at `path`, which may be written later, and record its use. Return `path`."""
        if self._descriptor is not None:
            with suppress(OSError), _lock_path(self._directory):
                os.write(self._descriptor, f"{path.stem}\n".encode())
        _record_use(path)
        if not path.exists():
            self._missing_paths.add(path)
        return path


def _release_lease(descriptor: int, path: Path, owner_pid: int, missing_paths: set[Path], limit: float) -> None:
    os.close(descriptor)
    if os.getpid() == owner_pid:  # not in a forked child
        with suppress(OSError):
            path.unlink()
        if missing_paths:  # otherwise the cache has not grown
            _evict_entries(path.parents[1], limit)


def _compute_checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


def _record_use(path: Path) -> None:
    with suppress(OSError):  # a missing entry or a read-only cache
        os.utime(path)


def _get_limit() -> float:
    value = os.environ.get("AEROACT_CACHE_GB") or _DEFAULT_LIMIT_GB
    with suppress(ValueError):
        if float(value) >= 0:
            return float(value) * 2**30
    raise AeroactError(f"AEROACT_CACHE_GB: '{value}' is not a non-negative number of gigabytes")


@contextmanager
def _lock_path(path: Path, is_exclusive: bool = False, should_wait: bool = True) -> Iterator[None]:
    with ExitStack() as stack:
        stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
        fcntl.flock(
            descriptor, (fcntl.LOCK_EX if is_exclusive else fcntl.LOCK_SH) | (0 if should_wait else fcntl.LOCK_NB)
        )
        stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a forked child may have a copy of the descriptor
        yield


def _read_leased_keys(directory: Path) -> set[str]:
    """Return the keys in the leases of the cache at `directory`, and delete the leases of killed processes."""
    keys = set()
    for path in (directory / _LEASE_DIRECTORY).glob("*"):
        with suppress(FileNotFoundError):  # released meanwhile
            try:
                with _lock_path(path, should_wait=False):
                    path.unlink()
            except BlockingIOError:
                keys.update(path.read_text(errors="replace").split())
    return keys


def _scan_entries(directory: Path) -> dict[str, list[tuple[Path, os.stat_result]]]:
    """Return, by key, the files of each entry in `directory`: also its checksum, and those of an interrupted write."""
    entries: dict[str, list[tuple[Path, os.stat_result]]] = defaultdict(list)
    for kind, suffix in _EVICTABLE_SUFFIXES.items():
        pattern = re.compile(rf"(?P<key>[0-9a-f]{{24}})\.{suffix}|\.+(?P<temporary_key>[0-9a-f]{{24}})\..+")
        for path in (directory / kind).glob("*"):
            with suppress(FileNotFoundError):
                if match := pattern.fullmatch(path.name):
                    files = [path, *path.iterdir()] if path.name[0] == "." and path.is_dir() else [path]
                    entries[match["key"] or match["temporary_key"]] += [(file, file.lstat()) for file in files]
    return entries


def _evict_entries(directory: Path, limit: float) -> None:
    """Delete unleased entries, least recently used first, if the cache at `directory` exceeds `limit` bytes."""
    # The lock is not awaited, as a finaliser can run while its own thread holds it.
    with suppress(OSError), _lock_path(directory, is_exclusive=True, should_wait=False):
        entries, leased_keys = _scan_entries(directory), _read_leased_keys(directory)
        sizes = {key: sum(status.st_size for _, status in files) for key, files in entries.items()}
        if (total_size := sum(sizes.values())) > limit:
            last_use = {key: max(status.st_mtime_ns for _, status in files) for key, files in entries.items()}
            for key in sorted(entries.keys() - leased_keys, key=last_use.__getitem__):
                if total_size <= limit * (1 - _EVICTION_FRACTION):
                    break
                with suppress(OSError):  # another user's file
                    for path, _ in reversed(entries[key]):
                        path.rmdir() if path.is_dir() else path.unlink(missing_ok=True)
                    total_size -= sizes[key]
        _free_bytes[directory] = limit - total_size if total_size <= limit else limit * _EVICTION_FRACTION
