"""jit.py leans on numba's internals, so these run the real cache in fresh processes."""

import os
import subprocess
import sys

HEADER = "from modstream.features.jit import bare_kernel, inner\n"
CALLER = HEADER + "from callee import part\n@bare_kernel\ndef whole(): return part()\n"


def run(folder, **variables):
    """The kernel's result, and whether it had to be compiled."""
    command = [sys.executable, "-B", "-c", "import caller; print(caller.whole())"]
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        command, cwd=folder, env=inherited | variables, capture_output=True, text=True, check=True
    )
    return int(done.stdout), "Compiling" in done.stderr


def write_callee(folder, result):
    (folder / "callee.py").write_text(f"{HEADER}@inner\ndef part(): return {result}\n")


def test_a_kernel_is_cached_until_a_function_that_it_calls_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    write_callee(tmp_path, 1)
    assert [run(tmp_path), run(tmp_path)] == [(1, True), (1, False)]
    write_callee(tmp_path, 2)
    assert run(tmp_path) == (2, True)


def test_a_kernel_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    write_callee(tmp_path, 1)
    # A file in each folder's place stops even root, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    assert run(tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked))[0] == 1
    assert not list(tmp_path.rglob("*.nbi"))
