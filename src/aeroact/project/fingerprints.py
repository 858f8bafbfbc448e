"""Digests of what a project's stages depend on outside the project: data files and the installed code."""

import json
import os
import pkgutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

from aeroact.project import paths
from aeroact.utils.cache import read_entry, write_entry
from aeroact.utils.hashing import compute_fingerprint, get_file_stamp, hash_file
from aeroact.utils.source_digest import (
    PACKAGE_DIRECTORY,
    cache_until_source_changes,
    find_imported_modules,
    hash_source,
    list_source_files,
)
from aeroact.utils.system import track_progress

_STAGES_DIRECTORY = PACKAGE_DIRECTORY / "stages"


def compute_fingerprints(sources: Collection[str]) -> dict[str, str]:
    """Return the fingerprint of each path in `sources`. A file is read again only if its stamp has changed.

    Updating the cached fingerprints drops those of files that no longer exist.
    """
    cache_path = paths.get_cache_path("fingerprints.json")
    cached, used = json.loads(read_entry(cache_path) or "{}"), dict[str, list[Any]]()

    def hash_if_changed(path: Path) -> str:
        entry, stamp = used.get(str(path)) or cached.get(str(path), []), get_file_stamp(path)
        used[str(path)] = entry if entry[1:] == stamp else [hash_file(path), *stamp]
        return used[str(path)][0]

    progress = track_progress(sources, "fingerprints", "file")
    fingerprints = {source: compute_fingerprint(Path(source), hash_if_changed) for source in progress}
    if cached | used != cached:
        root = paths.get_root()
        retained = {
            name: entry for name, entry in cached.items() if name not in used and os.access(root / name, os.F_OK)
        }
        write_entry(cache_path, json.dumps(retained | used).encode())
    return fingerprints


def list_stages() -> list[str]:
    """Return the names of the installed stages."""
    return [module.name for module in pkgutil.iter_modules([str(_STAGES_DIRECTORY)])]


@cache_until_source_changes
def hash_stage_code(stage: str) -> dict[str, str]:
    """Return a digest of each package directory from which `stage` imports, directly or indirectly.

    Top-level modules, and those of `stages` and `project`, are independent of each other and count singly.
    """
    digests = {}
    for module in find_imported_modules(_STAGES_DIRECTORY / f"{stage}.py"):
        package, *_ = (relative_path := module.relative_to(PACKAGE_DIRECTORY)).parts
        if package in ("stages", "project", module.name):
            digests[relative_path.as_posix()] = hash_source([module])
        elif package not in digests:
            digests[package] = hash_source(list_source_files(PACKAGE_DIRECTORY / package))
    return dict(sorted(digests.items()))
