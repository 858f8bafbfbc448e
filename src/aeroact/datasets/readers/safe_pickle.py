"""Pickles of built-in data types and NumPy arrays, loaded without running any code that they name."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, override

import numpy as np

from aeroact.errors import AeroactError
from aeroact.skeleton.poses import Array
from aeroact.utils.files import require_file, write_atomically


class _UnsafeContentError(Exception):
    """The pickle contains something other than plain data."""


def _create_safe_dtype(*arguments: Any) -> np.dtype[Any]:
    """An object array built from raw bytes would contain pointers that the file controls."""
    if (dtype := np.dtype(*arguments)).kind not in "biufUS":
        raise _UnsafeContentError(f"it contains an array of {dtype}, and only numbers and text are loaded")
    return dtype


def _create_array(data: bytes, dtype: Any, shape: tuple[int, ...], order: Any = "C", axes: Any = None) -> Array:
    """Protocol 5 stores a transposed array in memory order, with the `axes` that restore it."""
    array = np.frombuffer(data, _create_safe_dtype(dtype))
    return array.reshape(shape, order=order) if axes is None else array.reshape(shape).transpose(axes)


_ALLOWED_GLOBALS: dict[tuple[str, str], Callable[..., Any]] = {
    ("numpy", "ndarray"): lambda shape, dtype, data: _create_array(data, dtype, shape),
    ("numpy", "dtype"): _create_safe_dtype,
    ("numpy._core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy._core.multiarray", "scalar"): lambda dtype, data: _create_array(data, dtype, (-1,))[0],
    ("numpy._core.numeric", "_frombuffer"): _create_array,
    ("_codecs", "encode"): lambda text, _: text.encode("latin-1"),  # how protocol 2 encodes bytes
    ("__builtin__", "bytes"): lambda: b"",  # and empty bytes
    ("builtins", "bytearray"): bytearray,
}


class _RestrictedUnpickler(pickle.Unpickler):
    @override
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core.", "numpy._core.")
        if (module, name) not in _ALLOWED_GLOBALS:
            raise _UnsafeContentError(f"it would call {module}.{name}, and only arrays are loaded")
        return _ALLOWED_GLOBALS[module, name]


class _PortablePickler(pickle.Pickler):
    """MMAction2 runs on NumPy 1, which cannot load the arrays that NumPy 2 pickles."""

    @override
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return np.ndarray, (value.shape, value.dtype.str, bytearray(value.tobytes()))
        return NotImplemented


def save_pickle(content: dict[str, Any], path: Path) -> None:
    """Write `content` to `path` as a pickle that both NumPy 1 and NumPy 2 load."""
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        _PortablePickler(file, protocol=4).dump(content)


def load_pickle(path: Path, expected_format: str) -> Any:
    """Return the content of the pickle at `path`, or raise an `AeroactError` that names `expected_format`."""
    require_file(path)
    with path.open("rb") as file:
        try:
            return _RestrictedUnpickler(file).load()
        except _UnsafeContentError as error:
            cause = str(error)
        except MemoryError:  # also from an invalid length field
            cause = "it is damaged, or too large for the available memory"
        except Exception:  # the loader can raise any type
            cause = "it is not a pickle, or is truncated or damaged"
    raise AeroactError(f"{path}: not {expected_format} ({cause})")
