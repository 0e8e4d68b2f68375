"""Accounts for every event after a run."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from modstream.features.store.layout import COUNTS, HISTORY
from tests.features.store.contents import contents


@dataclass(frozen=True)
class Ledger:
    lost: int  # outputs and dead letters that never came
    duplicates: int
    unexpected: int  # outputs that no event calls for
    good_dead_letters: int
    miscounted_posts: int  # Redis's total, less the posts that were sent
    differing_accounts: int  # from the undisturbed run
    accounts: int

    @property
    def clean(self):
        faults = (self.lost, self.unexpected, self.good_dead_letters, self.miscounted_posts)
        return not any(faults) and not self.differing_accounts


def audit(expected, pipeline, undisturbed):
    scan, topics = pipeline.cluster.scan, pipeline.topics
    outputs = Counter(m.key() for messages in scan(topics.output) for m in messages)
    letters = Counter(m.value() for messages in scan(topics.dead_letters) for m in messages)
    wanted = set(expected.outputs)
    ours, theirs = counts(pipeline), counts(undisturbed)
    return Ledger(
        lost=len(wanted - outputs.keys()) + len(expected.dead_letters - letters.keys()),
        duplicates=outputs.total() - len(outputs) + letters.total() - len(letters),
        unexpected=len(outputs.keys() - wanted),
        good_dead_letters=len(letters.keys() - expected.dead_letters),
        miscounted_posts=sum(a.get("posts", 0) for a in ours.values()) - expected.posts,
        differing_accounts=sum(ours.get(key) != theirs.get(key) for key in ours | theirs),
        accounts=len(theirs),
    )


def counts(pipeline):
    """For each account, what the order of arrival cannot change.

    That is its number of posts, its degrees, its profile, and each edge with its count of abuse.
    """
    accounts = {}
    for key, fields in contents(pipeline.redis_url, pipeline.name).items():
        if b"}:a:" in key or b"}:x:" in key:
            account = {name: value for name, value in fields.items() if name[0] in b"fmp"}
            if b"h" in fields:
                account["posts"] = int(np.frombuffer(fields[b"h"], HISTORY)["posts"][0])
            if b"n" in fields:
                account["degrees"] = np.frombuffer(fields[b"n"], COUNTS)["degrees"].tobytes()
            # An account that only an erased one mentioned is left empty, until a refresh sweeps it.
            if account.keys() - {"degrees"} or any(account.get("degrees", b"")):
                accounts[key] = account
    return accounts
