"""Connections to model servers.

A request written to a connection that the server has just closed fails, with no way to tell
whether it was seen. So connections are kept only briefly, and not at all for a server that is
known to close them unannounced.
"""

import resource
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

_IDLE_SECONDS = 2  # Servers commonly close an idle connection after five.
_OPEN_FILES = 10_000


@dataclass(frozen=True)
class Connections:
    reused: aiohttp.ClientSession
    fresh: aiohttp.ClientSession


@asynccontextmanager
async def open_connections() -> AsyncIterator[Connections]:
    async with (
        _session(aiohttp.TCPConnector(limit=0, keepalive_timeout=_IDLE_SECONDS)) as reused,
        _session(aiohttp.TCPConnector(limit=0, force_close=True)) as fresh,
    ):
        yield Connections(reused, fresh)


def allow_open_files() -> None:
    """Each waiting call and each program holds descriptors, and a shell may allow only 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _OPEN_FILES:
        most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


def _session(connector: aiohttp.TCPConnector) -> aiohttp.ClientSession:
    """Each attempt sets its own time limit, and the slots limit the connections."""
    return aiohttp.ClientSession(
        connector=connector,
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=15),
        cookie_jar=aiohttp.DummyCookieJar(),
    )
