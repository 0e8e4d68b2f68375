"""The Faust app. One fetched batch is one Faust event.

Faust's own Kafka drivers stay off: they cost ten times the model for each event, and `take()`
acknowledges a batch whose handler raised. A service pumps batches into a channel instead.
"""

import asyncio
import signal
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import faust
from faust.app.base import BootStrategy
from mode import Service
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ..features.errors import ModstreamError
from .health import Stopped
from .inlet import Batch
from .judge import Judge
from .pump import Pending, Pump

Chore = tuple[float, Callable[[], None]]  # seconds between runs, and what to run off the loop


class _WithoutKafka(BootStrategy):
    enable_kafka = False


class _App(faust.App):
    BootStrategy = _WithoutKafka


async def serve(
    pump: Pump, judge: Judge, chores: Sequence[Chore], http: tuple[str, int] | None
) -> None:
    """Runs until SIGINT or SIGTERM, or until the pump fails."""
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, pump.health.stopping.set)
    host, port = http or ("127.0.0.1", 1)  # Faust checks the port even if it opens none.
    with (
        tempfile.TemporaryDirectory(prefix="modstream-") as folder,
        ThreadPoolExecutor(len(chores) + 1, "service") as services,
        ThreadPoolExecutor(1, "agent") as judging,
    ):
        app: Any = _App(
            "modstream",
            broker="confluent://unused",
            datadir=folder,
            web_enabled=http is not None,
            web_bind=host,
            web_port=port,
            loop=loop,
        )
        batches = app.channel(maxsize=2)
        pumped = loop.create_future()

        @app.agent(batches)
        async def moderate(stream: Any) -> None:
            failed = False
            async for batch, pending in stream:
                # An exception goes to the pump, which stops without committing. Faust's supervisor
                # would restart the agent and skip the batch, and a later batch would move the
                # watermarks past it.
                try:
                    if failed:
                        raise Stopped
                    pending.set_result(await loop.run_in_executor(judging, judge.judge, batch))
                except Exception as error:
                    failed = True
                    pending.set_exception(error)
                del batch, pending

        def submit(batch: Batch) -> Pending:
            pending: Pending = Future()
            asyncio.run_coroutine_threadsafe(batches.put((batch, pending)), loop)
            return pending

        @app.service
        class Kafka(Service):
            async def on_started(self) -> None:
                app.flow_control.resume()
                pumped.set_result(loop.run_in_executor(services, pump.run, submit))

        async def repeat(seconds: float, chore: Callable[[], None]) -> None:
            while True:
                await loop.run_in_executor(services, chore)
                await asyncio.sleep(seconds)

        _add_pages(app, pump)
        try:
            await app.start()
        except OSError as error:
            await app.stop()
            raise ModstreamError(f"--http {host}:{port}: {error.strerror}") from None
        running = [await pumped, *(asyncio.create_task(repeat(*chore)) for chore in chores)]
        try:
            done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            pump.health.stopping.set()
            await running[0]
            done.pop().result()
        finally:
            for task in running[1:]:
                task.cancel()
            await app.stop()


def _add_pages(app: Any, pump: Pump) -> None:
    def answer(view: Any, trouble: str | None) -> Any:
        return view.text(f"{trouble or 'ok'}\n", status=503 if trouble else 200)

    @app.page("/healthz")
    async def healthz(view: Any, request: Any) -> Any:
        return answer(view, pump.health.unhealthy())

    @app.page("/readyz")
    async def readyz(view: Any, request: Any) -> Any:
        return answer(view, pump.health.unready())

    @app.page("/metrics")
    async def metrics(view: Any, request: Any) -> Any:
        return view.bytes(pump.metrics.render(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
