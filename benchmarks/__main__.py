"""Runs bicsel and its peers on the same data, and prints Markdown tables."""

import argparse
import os
import re
from contextlib import closing

from benchmarks import (
    broad,
    dependence,
    discoveries,
    errors,
    fine_mapping,
    interactions,
    outcomes,
    peers,
    prediction,
    speed,
    summaries,
)
from benchmarks.workers import Pool

SUITES = {
    "speed": speed.gaussian,
    "exact": speed.exact,
    "errors": errors.gaussian,
    "additive-speed": speed.additive,
    "additive-errors": errors.additive,
    "glm-speed": speed.glm,
    "glm-errors": errors.glm,
    "outcome-speed": outcomes.speed_suite,
    "outcome-errors": outcomes.error_suite,
    "pair-errors": interactions.errors,
    "pair-alarms": interactions.alarms,
    "pair-speed": interactions.speed,
    "fine-mapping": fine_mapping.run,
    "prediction": prediction.run,
    "summaries": summaries.run,
    "discovery-rates": discoveries.rates,
    "discovery-power": discoveries.power,
    "many": fine_mapping.many,
    "sparse": speed.sparse,
    "broad": broad.run,
    "dependence-errors": dependence.errors,
    "dependence-alarms": dependence.alarms,
    "dependence-coverage": dependence.coverage,
    "dependence-mice": dependence.mice,
    "dependence-speed": dependence.speed,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--rows", type=re.compile, default="", metavar="PATTERN", help="a regular expression for rows")
    parser.add_argument("--tools", nargs="+", choices=[*peers.TOOLS, "peers"], default=peers.TOOLS, help="default: all")
    parser.add_argument(
        "--samples", type=int, metavar="N", help="samples a row in the error suites (default: 10 or 20)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="cores for each tool (default: all)")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for a peer in the speed suites")
    run = parser.parse_args()
    run.wants = run.rows.search
    tools = {*run.tools, *(set(peers.TOOLS) - {"bicsel"} if "peers" in run.tools else ())}
    with closing(Pool(tools, run.threads)) as run.pool:
        print(f"## {run.suite} (seed {run.seed}, threads {run.threads})")
        SUITES[run.suite](run)
        print(f"\nTools run: {run.pool.describe() or 'none'}.")


if __name__ == "__main__":
    main()
