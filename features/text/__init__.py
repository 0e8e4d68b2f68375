"""Text in; tokens and tweet features out."""

from .dictionary import LEXICON_NAMES, Lexicons
from .summary import UNSCORED
from .tape import SPECIALS
from .tokenizer import Tokenizer, Tokens
from .vocabulary import Vocabulary

__all__ = ["LEXICON_NAMES", "SPECIALS", "UNSCORED", "Lexicons", "Tokenizer", "Tokens", "Vocabulary"]
