"""Usage: query_dashboard.py DASHBOARD HOST:PORT. Fails unless Prometheus has a number for every query."""

import json
import math
import sys
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

# Nothing need be waiting or open at the moment of a scrape.
MAY_BE_ZERO = {"Open calls", "Calls waiting for memory"}


def evaluate(prometheus, expression):
    query = expression.replace("$instance", ".*").replace("$__rate_interval", "1m")
    with build_opener(ProxyHandler({})).open(
        f"http://{prometheus}/api/v1/query?{urlencode({'query': query})}"
    ) as reply:
        values = [float(series["value"][1]) for series in json.load(reply)["data"]["result"]]
    return [value for value in values if math.isfinite(value)]


def main(dashboard, prometheus):
    failures = 0
    for panel in json.loads(Path(dashboard).read_text())["panels"]:
        for target in panel["targets"]:
            values = evaluate(prometheus, target["expr"])
            good = bool(values) if panel["title"] in MAY_BE_ZERO else any(values)
            print(f"{'ok' if good else 'EMPTY'}: {panel['title']}: {len(values)} series")
            failures += not good
    return failures


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
