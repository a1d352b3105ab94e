"""Reads studies as clean text, picks passages from them, and finds quotes in them."""

from fleetcast.fleet.sources.passages import Passage, PassageIndex
from fleetcast.fleet.sources.quotes import QuoteLocation, find_quote, same_quote
from fleetcast.fleet.sources.reader import Source, read_source
from fleetcast.fleet.sources.splitting import sentences

__all__ = [
    "Passage",
    "PassageIndex",
    "QuoteLocation",
    "Source",
    "find_quote",
    "read_source",
    "same_quote",
    "sentences",
]
