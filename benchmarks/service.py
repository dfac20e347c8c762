"""The HTTP service: request rates under load, and each route's time on a small and a large model. Needs wrk.

python benchmarks/service.py [--small yahoo13] [--large beer] [--catalogues SET ...] [--model auto] [--seconds 10]
"""

import argparse
import itertools
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from harness import data_file, print_table, timed

import multicrit as mc

CONNECTIONS = 16
WRITES_A_SECOND = 20
ROUNDS = 3

# Each request takes the next path from a file, so every user is asked for before any is asked for again.
WRK_SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for path in io.lines(arguments[1]) do requests[#requests + 1] = wrk.format("GET", path) end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
"""


class Service:
    """A server's port, and requests about its data, drawn at random."""

    def __init__(self, port, folder, ratings):
        self.port, self.folder, self.criteria = port, folder, ratings.criteria
        self.users, self.items = ratings.users.labels.to_list(), ratings.items.labels.to_list()
        self.top = dict(zip(ratings.schema.columns, (scale.high for scale in ratings.schema.scales), strict=True))
        self.random = random.Random(0)

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port))

    def user(self):
        return {"user": self.random.choice(self.users)}

    def item(self):
        return {"item": self.random.choice(self.items)}

    def review(self):
        return self.item() | {
            "overall": self.top["overall"],
            "criteria": {name: self.top[name] for name in self.criteria},
        }

    def ratings(self, count=1):
        return {"ratings": [self.user() | self.review() for _ in range(count)]}


@contextmanager
def serving(name, model, with_items=False):
    ratings = mc.read_ratings(data_file("catalogue" if with_items else "clean", name))
    items = data_file("catalogue", f"{name}-items") if with_items else None
    with tempfile.TemporaryDirectory() as folder:
        mc.make_model(model).fit(ratings, items=items).save(path := Path(folder) / "model.mcr")
        command = [sys.executable, "-m", "multicrit", "serve", path, "--port", "0", "--store", f"{path}.sqlite"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                port = next(found[1] for line in server.stderr if (found := re.search(r"127\.0\.0\.1:(\d+)", line)))
                service = Service(int(port), Path(folder), ratings)
                with service.connect() as connection:
                    send(connection, "GET /readyz", {})
                yield service
            finally:
                server.terminate()


def send(connection, route, values):
    method, path = route.split()[:2]
    if method in ("GET", "DELETE"):
        connection.request(method, f"{path}?{urlencode(values)}")
    else:
        connection.request(method, path, json.dumps(values).encode(), {"Content-Type": "application/json"})
    response = connection.getresponse()
    body = response.read()
    assert response.status == 200, body
    return body


def keep_writing(service, stop):
    """Put one review at a time, on a fixed schedule, and return the rate achieved."""
    started, count = time.perf_counter(), 0
    with service.connect() as connection:
        while not stop.wait(started + count / WRITES_A_SECOND - time.perf_counter()):
            send(connection, "PUT /ratings", service.ratings())
            count += 1
    return count / (time.perf_counter() - started)


def load(service, paths, seconds):
    """Requests a second, the 99th percentile in ms, and writes a second."""
    script, listing, stop = service.folder / "paths.lua", service.folder / "paths.txt", threading.Event()
    script.write_text(WRK_SCRIPT)
    listing.write_text("\n".join(service.random.sample(paths, len(paths))))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "-s", script]
    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(keep_writing, service, stop)
        try:
            out = subprocess.check_output([*command, f"http://127.0.0.1:{service.port}", listing], text=True)
        finally:
            stop.set()
    assert not re.search("Non-2xx|Socket errors", out), out
    slowest, unit = re.search(r"99%\s+([\d.]+)(\w+)", out).groups()
    rate = float(re.search(r"Requests/sec:\s+([\d.]+)", out)[1])
    return rate, float(slowest) * {"us": 0.001, "ms": 1, "s": 1000}[unit], writer.result()


def rates(service, seconds):
    """The routes take turns, both with writes going on, and each figure is the median of the rounds."""
    paths = {
        "GET /healthz": ["/healthz"],
        "GET /recommend": [f"/recommend?{urlencode({'user': user})}" for user in service.users],
    }
    rounds = [[load(service, one, seconds) for one in paths.values()] for _ in range(ROUNDS)]
    figures = [list(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    return [
        {"route": route, "requests/s": rate, "of liveness": rate / figures[0][0], "p99 ms": p99, "writes/s": writes}
        for route, (rate, p99, writes) in zip(paths, figures, strict=True)
    ]


def rating_routes(service):
    """For each route, a function that draws a request."""
    user, item = service.user, service.item
    return {
        "GET /healthz": dict,
        "GET /recommend": user,
        "POST /recommend (weights)": lambda: user() | {"weights": {service.criteria[0]: 3}},
        "POST /recommend (history of 10)": lambda: {"history": [service.review() for _ in range(10)]},
        "POST /predict (100 pairs)": lambda: {"pairs": [user() | item() for _ in range(100)]},
        "GET /explain": lambda: user() | item(),
        "GET /similar": item,
        "GET /importance": user,
        "GET /ratings": user,
        "GET /users": lambda: {"prefix": user()["user"][:2]},
        "GET /model": dict,
        "GET /metrics": dict,
        "PUT /ratings (1)": service.ratings,
        "PUT /ratings (100)": lambda: service.ratings(100),
        "PATCH /ratings": lambda: user() | service.review(),
        "DELETE /ratings": lambda: user() | item(),
        "DELETE /users": user,
    }


def catalogue_routes(service):
    """The same for the calls that need attributes. They use the first category, and its commonest values."""
    user, item, numbers = service.user, service.item, itertools.count()
    with service.connect() as connection:
        attributes = json.loads(send(connection, "GET /attributes", {}))["attributes"]
    name, values = next((one["name"], one["values"]) for one in attributes if one["kind"] == "category")

    def where():
        return {name: service.random.choice(values)["value"]}

    def items(count, draw):
        return {"items": [draw() | {"attributes": where()} for _ in range(count)]}

    return {
        "GET /recommend": user,
        "POST /recommend (where)": lambda: user() | {"where": where()},
        "POST /recommend (cap)": lambda: user() | {"cap": {name: 2}},
        "POST /recommend (reasons)": lambda: user() | {"reasons": True},
        "POST /recommend (by rating)": lambda: user() | {"by": "rating"},
        "POST /recommend (pareto)": lambda: user() | {"pareto": True},
        "POST /lists (100 users, each where)": lambda: {"users": [user() | {"where": where()} for _ in range(100)]},
        "GET /similar (where)": lambda: item() | {"where": f"{name}={where()[name]}"},
        "GET /scorecard": item,
        "POST /scorecard (where)": lambda: item() | {"rivals": where()},
        "GET /items": lambda: {"search": item()["item"][:3]},
        "GET /attributes": dict,
        "PUT /items (1 new)": lambda: items(1, lambda: {"item": f"new-{next(numbers)}"}),
        "PUT /items (1 changed)": lambda: items(1, item),
        "PUT /items (100 changed)": lambda: items(100, item),
        "DELETE /items": item,
    }


def route_times(service, routes, repeats=31):
    """The median ms of each route, over one connection."""
    with service.connect() as connection:
        return {
            route: 1000 * timed(lambda route=route: send(connection, route, routes[route]()), repeats)[0]
            for route in routes
        }


def print_times(times):
    routes = next(iter(times.values()))
    print_table([{"route": route} | {f"{name} ms": one[route] for name, one in times.items()} for route in routes])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", default="yahoo13")
    parser.add_argument("--large", default="beer")
    parser.add_argument("--catalogues", nargs="+", default=["ratebeer", "hotels"], metavar="SET")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--seconds", type=int, default=10, help="of each run of wrk")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk. On Debian: apt-get install wrk")
    with serving(options.small, options.model) as service:
        small = route_times(service, rating_routes(service))
    with serving(options.large, options.model) as service:
        print(f"{options.model} on {options.large}, {CONNECTIONS} connections, {len(service.users):,} users in turn\n")
        print_table(rates(service, options.seconds))
        large = route_times(service, rating_routes(service))
    print_times({options.small: small, options.large: large})
    times = {}
    for name in options.catalogues:
        with serving(name, options.model, with_items=True) as service:
            times[name] = route_times(service, catalogue_routes(service))
    print_times(times)


if __name__ == "__main__":
    main()
