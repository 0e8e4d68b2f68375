"""Model-written sample posts by made-up accounts. Their verdicts are the real model's."""

import random
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

EVERYDAY = (
    "Finally finished the quilt that I started last winter",
    "Does anyone know a good place for lunch near the station?",
    "The sunrise over the harbour this morning was unreal 🌅",
    "Congratulations on the new job, you earned it!",
    "I disagree with the council's plan, the numbers don't add up",
    "Our tomatoes survived the frost after all #gardening",
    "Train delayed again. At least I have a book",
    "That second half was the best football I've seen all year",
    "Thanks for the review, I pushed a fix",
    "Made soup for twelve people and somehow there's none left",
    "Three kilometres without stopping, a new record for me",
    "The library is open late on Thursdays now",
    "My cat has decided that the keyboard is her bed",
    "What a lovely photo, where was it taken?",
    "Not my favourite album of theirs, but the last track is great",
    "Happy birthday! Hope there is cake 🎂",
    "Rain all weekend, so it's board games and tea",
    "I forgot my own password again, well done me",
    "Proud to march with my gay and trans friends today",
    "The meeting has moved to ten, same room",
    "You make a fair point, I hadn't thought of that",
    "Learning the piano at forty is humbling",
)
RUDE = (
    "you are such an idiot",
    "shut up, you pathetic loser",
    "what a stupid moron you are",
    "you're an id1ot and everyone knows it",
    "nobody wants you here, you worthless clown",
    "you are so stuuuupid",
    "your take is garbage",
    "get lost, nobody asked you",
)
FOREIGN = ("วันนี้อากาศดีมาก", "Mañana vamos a la playa con toda la familia")
AUTHORS = 400


def sample_posts(count: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    for number in range(1, count + 1):
        draw, author = chance.random(), chance.randrange(AUTHORS)
        texts = RUDE if draw < 0.08 or number == 2 else FOREIGN if draw < 0.1 else EVERYDAY
        # The rude posts gather on a few people, which is what the signals are there to notice.
        target = chance.randrange(8 if texts is RUDE else AUTHORS)
        yield {
            "id": str(number),
            "text": chance.choice(texts),
            "created_at": datetime.now(UTC),
            "author_id": f"user{author}",
            "author": {"followers": author * 7 % 900, "following": author * 13 % 500},
            "mentions": [f"user{target}"] if texts is RUDE or draw > 0.7 else [],
        }
