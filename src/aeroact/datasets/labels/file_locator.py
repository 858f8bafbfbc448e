"""Resolving the paths in a label file, which may have been written on another operating system."""

import re
import unicodedata
from collections.abc import Callable
from pathlib import Path, PurePosixPath


def _normalise_name(name: str) -> str:
    """Windows ignores case, and macOS stores names in decomposed Unicode."""
    return unicodedata.normalize("NFC", name).casefold()


class FileLocator:
    """Finds clips below `directory`: files, and directories that satisfy `is_clip`."""

    def __init__(self, directory: Path, is_clip: Callable[[Path], bool]) -> None:
        self._directory, self._is_clip = directory, is_clip
        self._listings: dict[Path, dict[str, list[str]]] = {}
        self._clips_by_stem: dict[Path, dict[str, list[str]]] = {}
        self._absolute_root: tuple[str, ...] | None = None

    def __call__(self, name: str) -> str:
        """Return the relative path of the clip at `name`, a path with forward slashes, or raise `ValueError`."""
        if not name.endswith(".eaf") and self._is_existing_clip(self._directory / name):
            return name
        parts = PurePosixPath(name).parts
        is_foreign = re.match(r"([A-Za-z]:|file:)?/", name) and (
            name.endswith(".eaf") or not Path(name).parent.is_dir()
        )
        clip = self._resolve_absolute_path(parts) if is_foreign else self._resolve_path(parts)
        if clip is None:
            raise ValueError(f"{name}: no such file (paths are relative to the CSV)")
        return clip

    def _is_existing_clip(self, path: Path) -> bool:
        return path.is_file() or (path.is_dir() and self._is_clip(path))

    def _resolve_absolute_path(self, parts: tuple[str, ...]) -> str | None:
        """Strip the directory's path on another machine. It must be the same in all rows, or a wrong file may match."""
        for root_length in [len(self._absolute_root)] if self._absolute_root else range(1, len(parts)):
            if clip := self._resolve_path(parts[root_length:]):
                root = tuple(map(_normalise_name, parts[:root_length]))
                self._absolute_root = self._absolute_root or root
                return clip if root == self._absolute_root else None
        return None

    def _resolve_path(self, parts: tuple[str, ...]) -> str | None:
        if parts[:1] == ("/",):
            return None
        path = self._directory
        for depth, part in enumerate(parts, 1):
            if path not in self._listings:
                self._listings[path] = {}
                for entry in path.iterdir() if path.is_dir() else ():
                    self._listings[path].setdefault(_normalise_name(entry.name), []).append(entry.name)
            names = [part] if (path / part).exists() else self._listings[path].get(_normalise_name(part), [])
            if depth == len(parts) and (not names or part.endswith(".eaf")):
                names = self._find_by_stem(path, part.removesuffix(".eaf"))
            if len(names) != 1:
                return None
            path /= names[0]
        return path.relative_to(self._directory).as_posix() if parts and self._is_existing_clip(path) else None

    def _find_by_stem(self, directory: Path, stem: str) -> list[str]:
        """Return the clips in `directory` named `stem` plus a suffix. ELAN's tables name a video's `.eaf` file."""
        if directory not in self._clips_by_stem:
            self._clips_by_stem[directory] = {}
            for name in (name for names in self._listings[directory].values() for name in names):
                if self._is_clip(directory / name):
                    self._clips_by_stem[directory].setdefault(_normalise_name(Path(name).stem), []).append(name)
        return self._clips_by_stem[directory].get(_normalise_name(stem), [])
