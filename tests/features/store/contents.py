"""What a namespace holds, for comparing one run with another."""

import numpy as np

from modstream.features.store.connection import Connection
from modstream.features.store.layout import HISTORY


def contents(url, namespace):
    """Every key's value, by the key without its namespace."""
    connection = Connection(url)
    keys = list(connection.client.scan_iter(f"{namespace}:{{*", count=5000))
    sets = [key.endswith(b":gone") or b"}:p:" in key for key in keys]
    pipeline = connection.client.pipeline(transaction=False)
    for key, is_set in zip(keys, sets, strict=True):
        pipeline.zrange(key, 0, -1, withscores=True) if is_set else pipeline.hgetall(key)
    values = pipeline.execute()
    connection.close()
    return {key[len(namespace) :]: dict(value) for key, value in zip(keys, values, strict=True)}


def post_counts(url, namespace):
    return {
        key: int(np.frombuffer(fields[b"h"], HISTORY)["posts"][0])
        for key, fields in contents(url, namespace).items()
        if b"h" in fields
    }
