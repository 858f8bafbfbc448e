"""Digests of the package's own code, which invalidate cached results. Comments and docstrings do not affect them."""

import ast
import json
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from aeroact.utils.cache import read_entry, write_entry
from aeroact.utils.hashing import compute_cache_key, hash_file
from aeroact.utils.system import get_cache_directory

PACKAGE_DIRECTORY = Path(__file__).parents[1]
_SOURCE_SUFFIXES = (".py", ".html", ".yaml")

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def list_source_files(directory: Path) -> list[Path]:
    """Return the modules, templates and YAML files below `directory`."""
    return sorted(path for path in directory.rglob("[!.]*") if path.suffix in _SOURCE_SUFFIXES)


@cache
def _hash_package_files() -> str:
    digests = ((str(path), hash_file(path)) for path in list_source_files(PACKAGE_DIRECTORY))
    return compute_cache_key(sys.version, *digests)


def cache_until_source_changes(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Return `function` with its JSON result cached on disk until a source file changes, as parsing is slow."""

    @wraps(function)
    def load_or_compute(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        key = compute_cache_key(_hash_package_files(), function.__qualname__, repr((args, kwargs)))
        if not (content := read_entry(entry_path := get_cache_directory() / "code" / f"{key}.json")):
            content = json.dumps(function(*args, **kwargs)).encode()
            with suppress(OSError):  # a read-only cache
                write_entry(entry_path, content)
        return json.loads(content)

    return load_or_compute


@cache
def _parse_module(path: Path) -> tuple[str, list[str]]:
    """Return the digest of the module at `path`, and the dotted names that it imports anywhere in its code."""
    tree, imports = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [x for x in node.body if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))]
    return compute_cache_key(ast.dump(tree)), imports


def hash_source(paths: Iterable[Path]) -> str:
    """Return a combined digest of the modules and data files at `paths`."""
    return compute_cache_key(*(_parse_module(x)[0] if x.suffix == ".py" else hash_file(x) for x in sorted(paths)))


def find_imported_modules(path: Path) -> set[Path]:
    """Return `path` and each module of this package that it imports, directly or indirectly."""
    modules, pending = set(), {path}
    while pending:
        modules.add(module := pending.pop())
        names = (name.split(".")[1:] for name in _parse_module(module)[1] if name.startswith("aeroact."))
        candidates = (PACKAGE_DIRECTORY.joinpath(*parts).with_suffix(".py") for parts in names)
        pending |= set(filter(Path.is_file, candidates)) - modules
    return modules


@cache
@cache_until_source_changes
def hash_imported_code(path: Path) -> str:
    """Return the digest of the modules that `find_imported_modules` returns for `path`."""
    return hash_source(find_imported_modules(path))
