"""These tests run the real 135M model."""

import asyncio
import os
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import pytest

from fleetcast.errors import InputError
from fleetcast.fleet.embedded import EmbeddedServer, fetch_model

SPEC = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(scope="module")
def model():
    return fetch_model(SPEC, base=Path())


async def ask(base_url, key):
    question = {"role": "user", "content": "What is the capital of France?"}
    async with aiohttp.request(
        "POST",
        f"{base_url}/chat/completions",
        json={"messages": [question], "temperature": 0, "max_tokens": 10},
        headers={"Authorization": f"Bearer {key}"},
    ) as response:
        return await response.json()


def is_listening(base_url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(base_url).port)) == 0


async def eventually(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)


async def test_it_answers_comes_back_after_a_kill_and_stops(model, tmp_path):
    log = tmp_path / "server.log"
    async with EmbeddedServer(model, slots=2, context_tokens=256, threads=1, log=log) as server:
        base_url = server.base_url
        assert (await ask(base_url, "wrong"))["error"]["code"] == 401
        assert os.getpgid(server.pid) != os.getpgrp()

        os.kill(server.pid, signal.SIGKILL)
        await eventually(lambda: server.restarts == 1)
        reply = await ask(base_url, server.api_key)
        assert "Paris" in reply["choices"][0]["message"]["content"]
        assert reply["model"] == SPEC
    assert not is_listening(base_url)
    assert "n_slots = 2, n_ctx_slot = 256" in log.read_text()
    assert server.api_key not in log.read_text()


async def test_it_dies_with_its_parent(model):
    command = [sys.executable, "-m", "fleetcast.fleet.embedded", model.path, "--port", "0"]
    with subprocess.Popen([*command, "--threads", "1"], stdout=subprocess.PIPE) as parent:
        try:
            base_url = parent.stdout.readline().decode().strip()
            assert "choices" in await ask(base_url, "any")
        finally:
            parent.kill()
    await eventually(lambda: not is_listening(base_url))


async def test_a_damaged_model_gives_the_cause_from_the_log(model, tmp_path):
    with model.path.open("rb") as whole:
        (tmp_path / "cut.gguf").write_bytes(whole.read(3_000_000))
    cut = replace(model, path=tmp_path / "cut.gguf", name="cut.gguf")
    with pytest.raises(InputError, match=r"cut\.gguf: .* corrupted or incomplete"):
        async with EmbeddedServer(cut, slots=1, context_tokens=256, log=tmp_path / "log"):
            pass


async def test_restarts_are_bounded(model, tmp_path, monkeypatch):
    monkeypatch.setattr("fleetcast.fleet.embedded.server.RESTART_PAUSE_SECONDS", 0)
    monkeypatch.setattr("fleetcast.fleet.embedded.server.MOST_RESTARTS", 2)
    link, log = tmp_path / "model.gguf", tmp_path / "log"
    link.symlink_to(model.path)
    linked = replace(model, path=link)
    async with EmbeddedServer(linked, slots=1, context_tokens=256, threads=1, log=log) as server:
        link.unlink()
        os.kill(server.pid, signal.SIGKILL)
        assert "keeps stopping" in str(await server.until_given_up())
    assert log.read_text().count("starting it again") == 2
