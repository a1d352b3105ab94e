"""From `run` to `publish` at multiples of the reference workload, without capture.

    python -m benchmarks.growth [--papers] [TIMES...]

The stand-in answers at once, so the time is fleetcast's own. Campaigns use the example's studies,
or real papers, from which agents get passages for a context of 2,048 tokens.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.measure import FLEETCAST, measure, print_row
from benchmarks.workload import AUDITS, stand_in_process, write_workload


def main(multiples: list[int], papers: bool) -> None:
    print_row("Audits", "run s", "publish s", "Times the first", "run MB", "publish MB")
    first, context = None, 2048 if papers else 0
    for times in multiples:
        with stand_in_process(0, context) as server, tempfile.TemporaryDirectory() as folder:
            file = write_workload(Path(folder), server.url, times=times, papers=papers)
            run = measure([*FLEETCAST, "run", file, "--out", f"{folder}/run", "--no-capture"])
            publish = measure([*FLEETCAST, "publish", f"{folder}/run"])
        first = first or run.wall + publish.wall
        ratio = (run.wall + publish.wall) / first
        peaks = round(run.peak_mb), round(publish.peak_mb)
        print_row(f"{AUDITS * times:,}", run.wall, publish.wall, ratio, *peaks)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("multiples", type=int, nargs="*", default=[1, 10])
    parser.add_argument("--papers", action="store_true")
    main(**vars(parser.parse_args()))
