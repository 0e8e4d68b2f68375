from types import SimpleNamespace
from unittest.mock import Mock

from modstream.stream.health import Health
from modstream.stream.inlet import Inlet, place_group
from modstream.stream.metrics import Metrics


def message(partition, offset):
    fields = {"partition": partition, "offset": offset, "error": None, "timestamp": (1, 1000)}
    return Mock(**{f"{name}.return_value": value for name, value in fields.items()})


def test_a_rebalance_during_a_fetch_puts_no_record_in_a_batch_twice():
    """No real broker can be made to rebalance between a fetch's two calls, so this is a mock."""
    cluster = Mock()
    consumer = cluster.consumer()
    consumer.committed = lambda partitions, timeout: partitions
    inlet = Inlet(cluster, 100, 0.005, Health(), Metrics())
    inlet.open(drain=lambda: None)
    callbacks = SimpleNamespace(**consumer.subscribe.call_args.kwargs)
    both = [SimpleNamespace(partition=partition, offset=5) for partition in (0, 1)]
    callbacks.on_assign(consumer, both)

    def consumed():
        yield [message(0, 5)]
        callbacks.on_lost(consumer, both)
        callbacks.on_assign(consumer, both[:1])
        yield [message(1, 5), message(0, 5), message(0, 6)]

    consumer.consume.side_effect = consumed()
    source = inlet.fetch(busy=False).source
    assert (source.partitions, source.offsets) == ([0, 0], [5, 6])


def test_a_group_that_another_worker_has_only_just_placed_has_not_read_before(pipeline):
    pipeline.create(pipeline.topics.input)
    pipeline.send([b"{}"])
    assert [place_group(pipeline.cluster, "earliest") for _ in range(2)] == [False, False]
    pipeline.cluster.commit(pipeline.topics.input, {0: 1})
    assert place_group(pipeline.cluster, "earliest")
