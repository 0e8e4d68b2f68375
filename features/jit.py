"""How the project compiles its numba kernels."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles `function` on first use. It runs without the GIL, and is cached on disk."""
    return _compile(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so skips the atomic reference counts on its arrays."""
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """A part of a bare kernel. Python cannot call it, which halves the time to compile it."""
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return numba.njit(error_model="numpy", **options)(function)  # pyright: ignore[reportReturnType]


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # With no writable folder for the cache, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _FolderCache(function)
    return compiled


class _FolderCache(FunctionCache):
    """numba's cache watches only a function's own file, and would keep stale callees."""

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        folder = Path(self._py_func.__code__.co_filename).parent
        return (*super()._index_key(sig, codegen), _digest(folder))


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = (text for text in sources if b"jit import" in text or b"from numba" in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()
