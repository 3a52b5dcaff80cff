"""Serve in a process of its own, so that a benchmark does not share an interpreter with it."""

import argparse
import signal

from . import FakeAPI


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fake_api", description=__doc__)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds before each reply")
    parser.add_argument("--output-tokens", type=int, help="bill every reply at this length")
    parser.add_argument("--text", help="reply with this where a request has no schema")
    options = parser.parse_args()
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    with FakeAPI(
        answer=lambda request: None if request.schema else options.text,
        latency=options.latency,
        output_tokens=options.output_tokens,
        record=False,
    ) as api:
        print(api.url, flush=True)
        signal.sigwait(stop_signals)


if __name__ == "__main__":
    main()
