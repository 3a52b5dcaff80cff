"""How long from a key press until the next result is painted, in Chromium?

    python -m benchmarks.labelling

Each press stores a label, synced to the disk. The runs take turns, so that a busy machine slows
them alike. The large run has a verdict on every result.
"""

import sys
import time
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from judgetrust import Workspace
from tests.app.driving import CHROMIUM, Server, Tab, launch_chromium
from tests.app.samples import long_result
from tests.builders import add_run, give_verdicts

TARGET_MS, TARGET_RATIO, USABLE_MS = 200, 1.5, 1000
PRESSES = 25
# Results, and characters in each transcript.
RUNS = {"100 results": (100, 2500), "100,000 results": (100_000, 2500), "1 MB each": (30, 10**6)}

# The second animation frame begins once the first has been painted.
_TIME_THE_NEXT_KEY = """bench => {
    window.took = new Promise(done => {
        let pressed;
        window.addEventListener("keydown", e => pressed = e.timeStamp, {once: true, capture: true});
        new MutationObserver((_, observer) => {
            observer.disconnect();
            const painted = () => done(performance.now() - pressed);
            requestAnimationFrame(() => requestAnimationFrame(painted));
        }).observe(bench, {attributeFilter: ["data-ticket"]});
    });
}"""


def build(root: Path) -> None:
    workspace = Workspace.init(root)
    for name, (count, size) in RUNS.items():
        run = add_run(workspace, name, (long_result(f"r{n}", size) for n in range(count)))
        give_verdicts(workspace, run, "recorded", dict.fromkeys(run.entries(), "yes"))


def open_tab(browser, server: Server, run: str) -> tuple[Tab, float]:
    start = time.perf_counter()
    tab = Tab(browser, server, record=False).open(run=run, labeler="benchmark").ready()
    return tab, time.perf_counter() - start


def press(tab: Tab) -> float:
    tab.ready().page.locator(".bench").evaluate(_TIME_THE_NEXT_KEY)
    tab.page.keyboard.press("y")
    return tab.page.evaluate("window.took")


def search(tab: Tab) -> float:
    tab.ready().page.get_by_label("Search this result").fill("needle")
    start = time.perf_counter()
    tab.page.keyboard.press("Enter")
    tab.page.locator(".matches", has_text="1 of 1").wait_for()
    return 1000 * (time.perf_counter() - start)


def main() -> int:
    if CHROMIUM is None:
        sys.exit("This benchmark needs chromium on PATH.")
    with TemporaryDirectory() as folder, sync_playwright() as playwright:
        root = Path(folder, "workspace")
        build(root)
        with Server(root) as server:
            browser = launch_chromium(playwright)
            opened = {name: open_tab(browser, server, name) for name in RUNS}
            times: dict[str, list[float]] = {name: [] for name in RUNS}
            for _ in range(PRESSES):
                for name, (tab, _) in opened.items():
                    times[name].append(press(tab))
                    tab.ready()
            searching = search(opened["1 MB each"][0])
        stored = len(Workspace(root).store.labels())
    print(f"{'Run':<18}{'Median ms':>10}{'90% ms':>10}{'Opens in s':>12}")
    for name, each in times.items():
        slow = quantiles(each, n=10)[-1]
        print(f"{name:<18}{median(each):>10.0f}{slow:>10.0f}{opened[name][1]:>12.1f}")
    small, large, long = (median(each) for each in times.values())
    checks = {
        f"Next result in {small:.0f} ms, under {TARGET_MS}": small < TARGET_MS,
        f"The large run takes {large / small:.2f} times that, at most {TARGET_RATIO}": (
            large <= TARGET_RATIO * small
        ),
        f"1 MB opens in {long:.0f} ms and is searched in {searching:.0f}, under {USABLE_MS}": (
            max(long, searching) < USABLE_MS
        ),
        f"{stored} labels stored for {PRESSES * len(RUNS)} presses": stored == PRESSES * len(RUNS),
    }
    for claim, met in checks.items():
        print(f"{claim}: {'met' if met else 'missed'}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
