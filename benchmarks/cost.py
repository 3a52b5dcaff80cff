"""What the same judging is billed, by the fake API, which follows the published cache rules."""

import sys

from benchmarks.judging_rig import fake_api, measure, verdict
from benchmarks.judging_work import MODEL, OURS, OUTPUT_TOKENS, QUESTIONS, TOOLS

RESULTS = 200
IN_FLIGHT = 64
# A cache entry can be read only after the reply that wrote it begins, so time has to pass.
LATENCY = 0.1
TARGET = 0.40
# On the price list, an output token costs five input tokens.
OUTPUT_WEIGHT = 5


def main() -> int:
    print(f"{RESULTS} results of about 4,000 tokens x {len(QUESTIONS)} dimensions, as {MODEL}.")
    print("Billed input is in tokens at the base price: a cache write counts 1.25, a read 0.1.")
    print(f"The whole bill adds {OUTPUT_TOKENS} output tokens a call, at {OUTPUT_WEIGHT} each.\n")
    columns = ("plain", "written", "read", "billed input", "whole bill")
    print(f"{'':<16}" + "".join(f"{column:>14}" for column in columns))
    inputs, wholes = {}, {}
    with fake_api(LATENCY) as url:
        for tool in TOOLS:
            bill = measure(tool, url, results=RESULTS, in_flight=IN_FLIGHT).bill
            inputs[tool] = bill["billed_input"]
            wholes[tool] = bill["billed_input"] + OUTPUT_WEIGHT * bill["billed_output"]
            row = (bill["input"], bill["cache_write"], bill["cache_read"])
            print(
                f"{tool:<16}" + "".join(f"{n:>14,.0f}" for n in (*row, inputs[tool], wholes[tool]))
            )
    peer = min((tool for tool in TOOLS if tool != OURS), key=inputs.__getitem__)
    ratio = inputs[OURS] / inputs[peer]
    print(f"\nWhole bill: {wholes[OURS] / wholes[peer]:.3f} of {peer}'s")
    label = f"Billed input: {ratio:.3f} of {peer}'s, the cheapest peer; target {TARGET} or less"
    return int(not verdict(label, ratio <= TARGET))


if __name__ == "__main__":
    sys.exit(main())
