"""How the project compiles its numba kernels."""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import types
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles `function` on first use. It runs without the GIL, and is cached on disk."""
    return _compile(function)


def bare_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so skips the atomic reference counts on its arrays."""
    return _compile(function, _nrt=False)


def inner(function: Function) -> Function:
    """A part of a bare kernel, which Python cannot call. Its integer parameters are int64."""
    return _part(function)


def inline(function: Function) -> Function:
    """An `inner` function of a hot loop. A real call copies every field of every array."""
    return _part(function, forceinline=True)


def _part(function: Function, **options: Any) -> Function:
    options |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    part: Any = numba.njit(error_model="numpy", **options)(function)
    # Left alone, numba compiles it again for each constant and integer width that it is given.
    resolve = part.get_call_template
    part.get_call_template = lambda kinds, named: resolve(tuple(map(_widen, kinds)), named)
    return part


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind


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

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        compiled = super().load_overload(sig, target_context)
        if compiled is None:
            _announce()
        return compiled


@functools.cache
def _announce() -> None:
    logging.getLogger("modstream").warning("Compiling for this CPU. Later starts skip this wait.")


@functools.cache
def _digest(folder: Path) -> str:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    compiled = (text for text in sources if b"jit import" in text or b"from numba" in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()
