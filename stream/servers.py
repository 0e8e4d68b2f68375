"""Throwaway servers on loopback, for the demo, offline replay and the tests."""

import asyncio
import logging
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from ..features.errors import ModstreamError

log = logging.getLogger(__name__)


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "modstream"


def program(name: str, *packages: str) -> str:
    """The program on PATH, or else conda-forge's build of `packages`, kept in the cache folder."""
    if found := shutil.which(name):
        return found
    prefix = cache_folder() / name

    def install() -> None:
        log.warning("%s is not on PATH: installing conda-forge's build in %s", name, prefix)
        try:
            asyncio.run(_install(packages, prefix))
        except Exception as error:  # rattler's errors share no base class
            raise ModstreamError(
                f"{name} is not on PATH, and cannot be installed: {error}"
            ) from error

    fill_once(prefix, install)
    return str(prefix / "bin" / name)


def fill_once(folder: Path, fill: Callable[[], object]) -> None:
    """Runs `fill` unless an earlier call finished. Other processes wait for it."""
    with FileLock(folder.with_name(f"{folder.name}.lock")):
        if not (folder / "installed").exists():
            fill()
            (folder / "installed").touch()


async def _install(packages: Sequence[str], prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """A child process that listens on a loopback port. It can be stopped and started again."""

    def __init__(self, command: Sequence[str], port: int, folder: Path) -> None:
        self.command, self.port, self.folder = command, port, folder
        self.start()

    def start(self) -> None:
        output = self.folder / "server.log"
        with output.open("ab") as file:
            # Its own session, so that Ctrl-C reaches the clients first.
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, stdout=file, stderr=file, start_new_session=True
            )
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                socket.create_connection(("127.0.0.1", self.port), 1).close()
                return
            except OSError:
                time.sleep(0.02)
        self.stop()
        raise ModstreamError(f"{self.command[0]} did not start: {output.read_text()[-500:]}")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def redis_server(*options: str) -> Generator[Server]:
    """A Redis that stores nothing on disk, unless `options` say so."""
    port = free_port()
    command = [program("redis-server", "redis-server>=7"), "--bind", "127.0.0.1"]
    command += ["--port", str(port), "--save", "", *options]
    with tempfile.TemporaryDirectory(prefix="modstream-redis-") as folder:
        server = Server(command, port, Path(folder))
        try:
            yield server
        finally:
            server.stop()


@contextmanager
def throwaway_redis() -> Generator[str]:
    """The URL of an empty Redis."""
    with redis_server() as server:
        yield f"redis://127.0.0.1:{server.port}"
