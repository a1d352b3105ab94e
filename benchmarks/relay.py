"""1,215 calls of 50 ms through four slots, beside a bare aiohttp loop and the installed peers.

    python -m benchmarks.relay [--rounds 3] [--no-peers]

Clients take turns within each round, and the round with a client's median wall time is reported.
A client's start-up is included; a proxy's is not.
"""

import argparse
import json
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.measure import ENVIRONMENT, FLEETCAST, ROOT, Measured, measure, peak_mb, print_row
from benchmarks.workload import AUDITS, StandInProcess, stand_in_process, write_workload
from fleetcast.fleet import example, read_status

STUDY = example.FOLDER / "pond-snails.md"
INSPECT = ROOT / ".venv-inspect/bin/python"
LITELLM = ROOT / ".venv-litellm/bin/litellm"
KEY = f"sk-{secrets.token_hex(32)}"  # The LiteLLM proxy needs one.
OFFLINE = ENVIRONMENT | {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_BLOG_POSTS": "True",
    "LITELLM_LOCAL_AUTOROUTER_PRESETS": "True",
    "LITELLM_LOCAL_POLICY_TEMPLATES": "True",
    "LITELLM_MASTER_KEY": KEY,
    "LITELLM_TELEMETRY": "False",
    "HF_HUB_OFFLINE": "1",
    "DO_NOT_TRACK": "1",
}
Client = Callable[[str, Path], Measured]


def bare_loop(url: str, scratch: Path) -> Measured:
    return measure(
        [sys.executable, ROOT / "benchmarks/peers/bare_loop.py", url, AUDITS, STUDY, KEY]
    )


def run_command(url: str, scratch: Path, *flags: str, papers: bool = False) -> list[object]:
    file = write_workload(scratch, url, papers=papers)
    return [*FLEETCAST, "run", file, "--out", scratch / "run", *flags]


def inspect_command(url: str, scratch: Path) -> list[object]:
    return [
        INSPECT,
        ROOT / "benchmarks/peers/inspect_loop.py",
        url,
        AUDITS,
        STUDY,
        scratch / "logs",
    ]


def through(proxy: Callable[[str, int, Path], list[object]], ready_page: str) -> Client:
    """The bare loop's wall time through a proxy, with the proxy's own CPU and memory."""

    def client(url: str, scratch: Path) -> Measured:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [str(word) for word in proxy(url, port, scratch)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, env=OFFLINE, cwd=scratch, **quiet) as process:
            try:
                _wait_for(f"http://127.0.0.1:{port}{ready_page}", process)
                before = sum(psutil.Process(process.pid).cpu_times()[:2])
                wall = bare_loop(f"http://127.0.0.1:{port}/v1", scratch).wall
                cpu = sum(psutil.Process(process.pid).cpu_times()[:2]) - before
                return Measured(wall, cpu, peak_mb(process.pid))
            finally:
                process.terminate()

    return client


def own_relay(url: str, port: int, scratch: Path) -> list[object]:
    return [*FLEETCAST, "relay", "--upstream", url, "--port", port, "--state", scratch / "state"]


def litellm(url: str, port: int, scratch: Path) -> list[object]:
    model = {"model": "openai/stand-in", "api_base": url, "api_key": "none"}
    config = {"model_list": [{"model_name": "stand-in", "litellm_params": model}]}
    (scratch / "litellm.yaml").write_text(json.dumps(config))
    return [LITELLM, "--config", "litellm.yaml", "--host", "127.0.0.1", "--port", port]


def after_a_kill(server: StandInProcess, command: list[object]) -> tuple[int, str]:
    """Kill the client halfway and run it again; give the calls served and its last output."""
    words, before = [str(word) for word in command], server.calls()
    with subprocess.Popen(words, env=OFFLINE, stderr=subprocess.DEVNULL) as first:
        while server.calls() - before < AUDITS // 2 and first.poll() is None:
            time.sleep(0.05)
        first.kill()
    second = subprocess.run(words, env=OFFLINE, check=True, capture_output=True, text=True)
    return server.calls() - before, second.stdout


def _wait_for(page: str, process: subprocess.Popen[bytes]) -> None:
    for _ in range(600):
        try:
            urllib.request.urlopen(page).close()
            return
        except OSError:
            if process.poll() is not None:
                break
            time.sleep(0.2)
    raise RuntimeError(f"{process.args} did not become ready")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    clients: dict[str, Client] = {
        "Bare aiohttp loop": bare_loop,
        "fleetcast run --no-capture": lambda u, s: measure(run_command(u, s, "--no-capture")),
        "fleetcast run": lambda u, s: measure(run_command(u, s)),
        "fleetcast run, on whole papers": lambda u, s: measure(run_command(u, s, papers=True)),
        "Loop through fleetcast relay": through(own_relay, "/readyz"),
    }
    if not arguments.no_peers:
        clients["Inspect AI"] = lambda u, s: measure(inspect_command(u, s), env=OFFLINE)
        clients["Loop through the LiteLLM proxy"] = through(litellm, "/health/liveliness")
    results: dict[str, list[Measured]] = {name: [] for name in clients}
    with stand_in_process(0.05) as server, tempfile.TemporaryDirectory() as folder:
        for _ in range(arguments.rounds):
            for name, client in clients.items():
                before = server.calls()
                results[name].append(client(server.url, Path(tempfile.mkdtemp(dir=folder))))
                assert server.calls() - before == AUDITS, f"{name} did other work"
        medians = {n: sorted(r, key=lambda m: m.wall)[len(r) // 2] for n, r in results.items()}
        print_row("Client", "Wall s", "Times the loop", "CPU s", "Peak MB")
        for name, each in medians.items():
            ratio = each.wall / medians["Bare aiohttp loop"].wall
            print_row(name, each.wall, ratio, each.cpu, round(each.peak_mb))
        if not arguments.no_peers:
            scratch = Path(folder)
            print_row("Killed halfway and resumed", "Calls served", "Calls in its books")
            served, _ = after_a_kill(server, run_command(server.url, scratch, "--no-capture"))
            print_row("fleetcast", served, read_status(scratch / "run").requests.total)
            served, counted = after_a_kill(
                server, [*inspect_command(server.url, scratch), "--count"]
            )
            print_row("Inspect AI", served, counted.split()[-1])


if __name__ == "__main__":
    main()
