"""Retracts the root premise of a large ledger, beside a bare SQLite recursive update.

    python benchmarks/ledger_retraction.py [--claims 100000] [--repeats 5]

The peer marks the same claims in the same graph and commits. It keeps no history and checks no
hash or rule. Every run starts from a fresh copy and must fell every claim.
"""

import argparse
import json
import platform
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from fleetcast.evidence.ledger import Ledger, actions

ROOT = "claim-0"
PEER_UPDATE = """
    UPDATE claims SET active = 0 WHERE id IN (
        WITH RECURSIVE fallen(id) AS (
            VALUES (?) UNION SELECT claim FROM edges JOIN fallen ON premise = fallen.id
        ) SELECT id FROM fallen)
"""


def chain(size):
    return {f"claim-{n}": (f"claim-{n - 1}",) if n else () for n in range(size)}


def web(size):
    rng = random.Random(0)
    return {
        f"claim-{n}": tuple(f"claim-{p}" for p in rng.sample(range(n), min(n, 3)))
        for n in range(size)
    }


def build(folder, graph):
    with Ledger(folder, create=True) as ledger, ledger.transaction():
        goal = actions.CreateGoal("census", "Count the snails.", {"total": "Give the total."})
        for action in (goal, actions.LockGoal("census"), actions.ActivateGoal("census")):
            ledger.record(action, by="author-1")
        cites = (ledger.import_artifact(b"plot,snails\n1,12\n", "data", by="author-1"),)
        for name, premises in graph.items():
            statement = f"The running total at {name} follows from the plots before it."
            claim = actions.AddClaim(name, "census", statement, "derived", cites, premises)
            ledger.record(claim, by="author-1")
    with closing(sqlite3.connect(folder / "peer.sqlite")) as sql, sql:
        sql.execute("CREATE TABLE claims (id PRIMARY KEY, active) WITHOUT ROWID")
        sql.execute(
            "CREATE TABLE edges (premise, claim, PRIMARY KEY (premise, claim)) WITHOUT ROWID"
        )
        sql.executemany("INSERT INTO claims VALUES (?, 1)", ((name,) for name in graph))
        edges = ((premise, name) for name, premises in graph.items() for premise in premises)
        sql.executemany("INSERT INTO edges VALUES (?, ?)", edges)


def bare_sqlite(folder):
    with closing(sqlite3.connect(folder / "peer.sqlite")) as sql:
        start = time.perf_counter()
        with sql:
            fallen = sql.execute(PEER_UPDATE, [ROOT]).rowcount
        return time.perf_counter() - start, fallen


def open_ledger(folder):
    with Ledger(folder) as ledger:
        with ledger.transaction():
            pass  # Replays the history, which a ledger that stays open does once.
        start = time.perf_counter()
        effects = ledger.record(actions.RetractClaim(ROOT, "Miscounted."), by="author-1").effects
        return time.perf_counter() - start, 1 + len(effects.invalidated)


def whole_command(folder):
    arguments = ["ledger", "claim", "retract", ROOT, "--reason", "Miscounted.", "--dir", folder]
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-m", "fleetcast", *arguments])
    seconds = time.perf_counter() - start
    return seconds, 1 + len(json.loads(printed)["effects"].get("invalidated", []))


def measure(graph, repeats):
    times = {way: [] for way in (bare_sqlite, open_ledger, whole_command)}
    with tempfile.TemporaryDirectory() as scratch:
        original, copy = Path(scratch, "original"), Path(scratch, "copy")
        original.mkdir()
        build(original, graph)
        for _ in range(repeats):
            for way, samples in times.items():
                shutil.copytree(original, copy)
                seconds, fallen = way(copy)
                if fallen != len(graph):
                    sys.exit(f"{way.__name__} felled {fallen} of {len(graph)} claims")
                samples.append(seconds)
                shutil.rmtree(copy)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--claims", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    print(f"{options.claims} claims, median and range of {options.repeats}")
    print(f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}")
    for shape in (chain, web):
        times = measure(shape(options.claims), options.repeats)
        peer = statistics.median(times[bare_sqlite])
        for way, samples in times.items():
            median = statistics.median(samples)
            print(
                f"{shape.__name__:6}{way.__name__:14}{median:6.2f} s "
                f"({min(samples):.2f} to {max(samples):.2f}){median / peer:6.1f} times the peer"
            )


if __name__ == "__main__":
    main()
