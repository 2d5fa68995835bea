"""The one decorator for compiled code, and the cache that it keeps."""

import getpass
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

from hdpkit.sources import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _cache_root() -> Path:
    """The first folder that is ours and can be written. Cached code is executed, so it is never shared."""
    for folder in (
        Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()) / "hdpkit",
        Path(tempfile.gettempdir()) / f"hdpkit-{getpass.getuser()}",
    ):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError:
            continue
        if os.access(folder, os.W_OK) and (os.name == "nt" or folder.lstat().st_uid == os.getuid()):
            return folder
    return Path(tempfile.mkdtemp(prefix="hdpkit-"))


def kernel(function: Function) -> Function:
    """Compile `function` on first call, free of the interpreter lock, and cache it on disk.

    numba would keep a stale caller when a callee in another file changes, so the cache folder is named by the
    fingerprint of the function's module and all that it imports.
    """
    previous = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(_cache_root() / fingerprint(function.__module__))  # type: ignore[attr-defined]
    try:
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = previous  # type: ignore[attr-defined]
