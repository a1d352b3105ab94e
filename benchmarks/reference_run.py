"""The reference workload on the real 135M model, with capture and with kills.

`python -m benchmarks.reference_run OUT` kills the model server twice and the runner once on the
way. It takes an hour or more on two cores; run it again to resume.
"""

import argparse
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil

from benchmarks.workload import write_workload
from fleetcast.errors import InputError
from fleetcast.fleet import read_status

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
KILLS = [(100, "server"), (250, "runner"), (400, "server")]  # After so many audits.


def saved(run: Path) -> int:
    try:
        return read_status(run).assignments.accepted
    except InputError:
        return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    model = {"name": None, "embedded": MODEL, "quote_from_list": True, "recheck_seconds": 5}
    write = partial(write_workload, arguments.out, None, threads=arguments.threads, **model)
    file = write(context_tokens=768, max_output_tokens=200)
    run = arguments.out / "run"
    command = [sys.executable, "-m", "fleetcast", "run", str(file), "--out", str(run)]
    runner = subprocess.Popen(command)
    for count, victim in [kill for kill in KILLS if kill[0] > saved(run)]:
        while saved(run) < count and runner.poll() is None:
            time.sleep(5)
        if runner.poll() is not None:
            break
        print(f"Killing the {victim} after {saved(run)} audits.", flush=True)
        if victim == "runner":
            runner.kill()
            runner.wait()
            runner = subprocess.Popen(command)
        else:
            children = psutil.Process(runner.pid).children()
            next(child for child in children if "embedded" in " ".join(child.cmdline())).kill()
    if runner.wait() == 1:
        print("Trying the failed assignments again, with more room for their answers.", flush=True)
        write(context_tokens=1536, max_output_tokens=600)
        runner = subprocess.Popen([*command, "--retry-failed"])
    sys.exit(runner.wait())


if __name__ == "__main__":
    main()
