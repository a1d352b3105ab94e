"""Finds a run's keys, addresses and local paths in files that are about to be published."""

import html
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote, urlsplit

from msgspec import Struct

from fleetcast.evidence.masking import MASK, SHORTEST_SECRET
from fleetcast.fleet.records import Life
from fleetcast.publish import layout
from fleetcast.publish.reader import open_zip, read_lines


class Private(Struct, frozen=True):
    """`label` describes `text` without giving it away."""

    label: str
    text: str
    whole_word: bool = True  # "/root" is not in "shoot/root", nor port 80 in port 8080.


def secrets_now_set(lives: Iterable[Life]) -> dict[str, str]:
    values = {name: os.environ.get(name, "").strip() for life in lives for name in life.secret_env}
    return {n: v for n, v in values.items() if len(v) >= SHORTEST_SECRET and v not in MASK}


def private_strings(run: Path) -> list[Private]:
    """What must not appear on the site of a sealed run."""
    with open_zip(layout.archive_path(run)) as (files, _):
        lives = read_lines(files, layout.LIVES, Life)
    found = [
        Private(f"the value of {name}", value, whole_word=False)
        for name, value in secrets_now_set(lives).items()
    ]
    for address in (address for life in lives for address in life.addresses):
        # A host's name alone may be a provider's public one; with a port it is somebody's machine.
        host = urlsplit(address).netloc.rpartition("@")[2]
        forms = [address.rstrip("/"), *([host] if re.search(r":\d+$", host) else [])]
        found += [Private("a model server's address", form) for form in forms if form]
    for label, path in (("the run's path", run), ("the home folder", Path.home())):
        found += [Private(label, str(p)) for p in (path.absolute(), path.resolve()) if p.name]
    return list(dict.fromkeys(found))


class Scanner:
    """Looks for each string as it is, and as HTML, JSON and a URL would escape it."""

    def __init__(self, strings: Iterable[Private]) -> None:
        self._forms = [
            (private.label, form, _pattern(form, private.whole_word))
            for private in strings
            for form in dict.fromkeys(_escaped(private.text))
        ]

    def find(self, data: bytes) -> list[str]:
        """The labels of the private strings in `data`."""
        hits = (label for label, form, exact in self._forms if form in data and exact.search(data))
        return list(dict.fromkeys(hits))


def _escaped(text: str) -> Iterator[bytes]:
    in_html = html.escape(text)
    forms = [
        text,
        in_html,
        in_html.replace("&#x27;", "'"),
        in_html.replace("&#x27;", "&#39;").replace("&quot;", "&#34;"),
        json.dumps(text)[1:-1],
        json.dumps(text, ensure_ascii=False)[1:-1],
        quote(os.fsencode(text)),
        quote(os.fsencode(text), safe=""),
    ]
    return map(os.fsencode, forms)


def _pattern(form: bytes, whole_word: bool) -> re.Pattern[bytes]:
    # In JSON a line feed is written with a letter, which must not pass for part of a word.
    start, end = (rb"(?:(?<!\w)|(?<=\\[nrt]))", rb"(?!\w)") if whole_word else (b"", b"")
    return re.compile(start + re.escape(form) + end)
