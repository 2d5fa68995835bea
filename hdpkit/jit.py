"""The decorators for compiled code, and the cache that they keep."""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from hdpkit.atomic import replacing
from hdpkit.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _cache_root() -> Path | None:
    """The first folder that is ours and can be written. Cached code is executed, so it is never shared."""
    user = os.getuid() if hasattr(os, "getuid") else 0
    for folder in (
        Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()) / "hdpkit",
        Path(tempfile.gettempdir()) / f"hdpkit-{user}",
    ):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK) and folder.lstat().st_uid == user:
                return folder
    return None


class KernelCache(NullCache):
    """One file for each compiled function, named by all that its machine code depends on.

    numba's own cache keeps a stale caller when a callee in another file changes. It also numbers its files
    through an index, so that jobs compiling at once, for different types or CPUs, can take each other's code.
    """

    def __init__(self, function: Callable[..., Any], root: Path) -> None:
        self.function = function
        self.folder = root / fingerprint(function.__module__)

    def _path(self, signature: Any, codegen: Any) -> Path:
        function = self.function
        captured = [dumps(cell.cell_contents) for cell in function.__closure__ or ()]
        tools = sys.version, numba.__version__, np.__version__, numba.config.BOUNDSCHECK  # type: ignore[attr-defined]
        place = function.__module__, function.__code__.co_firstlineno
        key = repr((place, captured, signature, codegen.magic_tuple(), tools))
        return self.folder / f"{function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:24]}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        try:
            signature, payload = pickle.loads(self._path(sig, target_context.codegen()).read_bytes())
        except (OSError, EOFError, ImportError, AttributeError, pickle.UnpicklingError):
            return None
        # Named tuples of one name print alike, and may yet be different types.
        return CompileResult._rebuild(target_context, *payload) if signature == sig else None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # the code holds addresses of this process
            return
        with suppress(OSError), replacing(self._path(sig, cres.codegen)) as draft:
            draft.write_bytes(dumps((sig, cres._reduce())))


def _compiled(function: Function, cached: bool, **options: Any) -> Function:
    shared: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled: Any = numba.njit(**(shared | options))(function)
    if cached and function.__module__.startswith("hdpkit.") and (root := _cache_root()):
        compiled._cache = KernelCache(function, root)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile `function` on first call, free of the interpreter lock, and cache it on disk if it is ours."""
    # Left unset, reference counting would follow whichever caller happened to be compiled first.
    return _compiled(function, cached=True, _nrt=True)


def bare_kernel(function: Function) -> Function:
    """A kernel that counts no references, and so may neither allocate nor return an array.

    Counting costs two atomic operations a call for each array in a named tuple, and slows compilation.
    """
    return _compiled(function, cached=True, _nrt=False)


def subroutine(function: Function) -> Function:
    """A bare kernel that only other kernels may call. It lacks the wrapper for Python, slow to compile."""
    return _compiled(function, cached=False, _nrt=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """A subroutine that is copied into its callers, since a call passes every field of a named tuple."""
    return _compiled(function, cached=False, _nrt=False, no_cpython_wrapper=True, forceinline=True)
