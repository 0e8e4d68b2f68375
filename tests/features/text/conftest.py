import pytest

from modstream.features.text import SPECIALS, Tokenizer, Vocabulary
from tests.tiny import ABUSE, LEXICONS, WORDS

RUDE = ("ass", "asshole", "shit", "fuck", "whore", "hell")
MORE = """he who will youre dont stop now kill loser cafe cop men women war as said son dick
    ... :( <3 " &""".split()  # noqa: SIM905


@pytest.fixture(scope="session")
def tokenizer():
    offensive = LEXICONS["offensiveness"] | dict.fromkeys((*RUDE, "dick"), 1.0)
    vocabulary = Vocabulary((*SPECIALS, *WORDS, *ABUSE, *RUDE, *MORE))
    return Tokenizer(vocabulary, LEXICONS | {"offensiveness": offensive})


@pytest.fixture(scope="session")
def spelt(tokenizer):
    """A text's tokens, with spaces between them."""
    return lambda text: " ".join(tokenizer.spell([text])[0])
