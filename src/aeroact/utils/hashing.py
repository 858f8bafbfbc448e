"""Digests of files and values."""

import hashlib
from collections.abc import Callable
from pathlib import Path


def hash_file(path: Path) -> str:
    """Return the SHA-256 of the file at `path`."""
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def compute_cache_key(*parts: object) -> str:
    """Return a 24-digit digest of `repr(parts)`. It also orders splits and seeds views, so it must never change."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def compute_fingerprint(path: Path, hash_function: Callable[[Path], str] = hash_file) -> str:
    """Return the digest of the file at `path`, or a combined digest of the visible files in that directory."""
    if not path.is_dir():
        return hash_function(path)
    files = sorted(path.glob("[!.]*"))
    return compute_cache_key(*((file.name, compute_fingerprint(file, hash_function)) for file in files))


def get_file_stamp(path: Path) -> list[object]:
    """Return metadata that changes whenever the file at `path`, or a file in that directory, changes."""
    if path.is_dir():
        files = filter(Path.is_file, sorted(path.glob("[!.]*")))
        return [compute_cache_key(*((file.name, get_file_stamp(file)) for file in files))]
    status = path.stat()
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
