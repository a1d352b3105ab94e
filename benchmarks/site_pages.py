"""Builds the site of the reference workload, and times its pages in Chromium.

    python -m benchmarks.site_pages [--times 1] [--no-capture] [--run RUN] [--repeats 3]

Each build is a fresh `fleetcast site`, with its start and its check of the archive. RUN is
copied, and left as it is. Pages are opened from disk.
"""

import argparse
import os
import platform
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.measure import FLEETCAST, measure
from benchmarks.workload import run_workload
from fleetcast.site import publish
from tests.site.browsing import chromium

LOADED = """() => new Promise(done => requestAnimationFrame(() => setTimeout(
  () => done(performance.now()))))"""
SEARCHED = """() => {
  const start = performance.now(), box = document.querySelector("[name=words]");
  box.value = "sample";
  box.dispatchEvent(new Event("input", { bubbles: true }));
  document.body.offsetHeight;
  return performance.now() - start;
}"""


def time_builds(run, repeats):
    builds = [measure([*FLEETCAST, "site", run]) for _ in range(repeats)]
    wall = statistics.median(build.wall for build in builds)
    cpu = statistics.median(build.cpu for build in builds)
    print(f"build: {wall:.1f} s, {cpu:.1f} s of CPU")


def time_pages(site, repeats):
    size = sum(path.stat().st_size for path in site.rglob("*") if path.is_file())
    styles = sum(path.stat().st_size for path in site.glob("assets/*.css"))
    print(f"site: {size / 1e6:.1f} MB; the styles that every page shares: {styles / 1e3:.0f} kB")
    largest = max(site.glob("campaigns/*.html"), key=lambda path: path.stat().st_size)
    pages = [site / f"{name}.html" for name in ("index", "timeline", "findings")]
    with chromium() as browser:
        page = browser.new_page()
        for path in [*pages, largest, *site.glob("replay/_fleet/index.html")]:
            loads, searches = [], []
            for _ in range(repeats):
                page.goto(path.as_uri())
                loads.append(page.evaluate(LOADED))
                if path.name == "findings.html":
                    searches.append(page.evaluate(SEARCHED))
            search = f", a search in {statistics.median(searches):.0f} ms" if searches else ""
            print(
                f"{path.relative_to(site)}: {path.stat().st_size / 1e3:.0f} kB, "
                f"drawn in {statistics.median(loads):.0f} ms{search}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=1, help="multiples of the workload")
    parser.add_argument("--no-capture", action="store_true")
    parser.add_argument("--run", type=Path, help="measure this run instead")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch) / "run"
        if arguments.run:
            shutil.copytree(arguments.run, run)
        else:
            capture = not arguments.no_capture
            run_workload(run, 0.05 if capture else 0, capture=capture, times=arguments.times)
        report = publish(run).report
        if not report.ok:
            raise SystemExit(f"the run is damaged: {report.problems[0]}")
        print(
            f"{report.counts.assignments.accepted:,} audits, {report.checked['captures']} captures"
        )
        print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
        time_builds(run, arguments.repeats)
        time_pages(run / "site", arguments.repeats)


if __name__ == "__main__":
    main()
