"""Which libraries a forked child can use. It inherits their thread pools, but not the threads."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from aeroact.errors import AeroactError

_POLARS_THREAD_NAMES = ("polars-0", "async-executor", "tokio-")  # importing polars starts none of these
_started_libraries: set[str] = set()
_inherited_libraries: set[str] = set()


def record_library_use(library: str) -> None:
    """Record that `library` has started threads or opened a device in this process."""
    _started_libraries.add(library)


def is_library_inherited(library: str) -> bool:
    """Return whether this process was forked from one that had used `library`."""
    return library in _inherited_libraries


def require_library_not_inherited(library: str, source: object) -> None:
    """Raise an `AeroactError` that names `source` if this process was forked from one that had used `library`."""
    if is_library_inherited(library):
        hint = "use multiprocessing.get_context('spawn')"
        raise AeroactError(f"{source}: {library} cannot run in a process that was forked after its first use; {hint}")


def _record_libraries_before_fork() -> None:
    """Record the thread pools of this process, including those that the caller's own code started."""
    _started_libraries.update(name for name in ("openvino", "torch") if name in sys.modules)
    for path in Path("/proc/self/task").glob("*/comm") if "polars" in sys.modules else ():
        with suppress(OSError):  # the thread has exited
            if path.read_text(errors="replace").startswith(_POLARS_THREAD_NAMES):
                record_library_use("polars")


if sys.platform != "win32":
    os.register_at_fork(
        before=_record_libraries_before_fork, after_in_child=lambda: _inherited_libraries.update(_started_libraries)
    )
