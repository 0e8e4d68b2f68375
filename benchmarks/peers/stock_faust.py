"""Peer B: stock Faust with `take()`, and eager torch."""

import asyncio
import tempfile
import time
from typing import Any

import faust

from benchmarks.eager_peer import EagerEngine
from benchmarks.peers import setup


async def main() -> None:
    moderator = setup.moderator(EagerEngine)
    app = faust.App(
        setup.GROUP,
        broker=f"kafka://{setup.BROKERS}",
        datadir=tempfile.mkdtemp(),
        web_enabled=False,
        # Its CreateTopics request is of a version that Kafka 4 has dropped.
        topic_allow_declare=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        producer_linger=0.02,
        producer_max_batch_size=1 << 19,
        broker_max_poll_records=2048,
        loop=asyncio.get_running_loop(),
    )
    output = app.topic(setup.OUTPUT)

    @app.agent(app.topic(setup.INPUT))
    async def moderate(stream: Any) -> None:
        async for values in stream.take(1024, within=0.1):
            verdicts = moderator.moderate(values, [time.time()] * len(values)).output
            for key, value in zip(*verdicts, strict=True):
                await output.send(key=key.encode(), value=value)

    await app.start()
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main())
