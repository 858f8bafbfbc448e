"""Atomic writes and path checks."""

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from aeroact.errors import AeroactError


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` only if the block succeeds."""
    if path.is_dir():
        raise AeroactError(f"{path}: is a directory; expected a file path")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{path.stem[:50]}.{threading.get_native_id()}{path.suffix}")
    try:
        yield temporary_path
        with temporary_path.open("rb+") as file:  # without fsync, a power loss can leave `path` empty
            os.fsync(file.fileno())
        temporary_path.replace(path)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    """Write `content` to `path` atomically."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path` atomically, in UTF-8."""
    write_bytes(path, text.encode())


def require_file(path: Path) -> None:
    """Raise `AeroactError` unless `path` is a file."""
    if not path.is_file():
        raise AeroactError(f"{path}: {'is a directory, not a file' if path.is_dir() else 'no such file'}")


def require_empty_directory(path: Path) -> None:
    """Raise `AeroactError` unless `path` is an empty directory or does not exist."""
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise AeroactError(f"{path}: exists and is not an empty directory")
