"""What attributes and times add to a fit, and the cost of each kind of call, through Python and the command line.

    python benchmarks/calls.py [fits|calls]

The large site has a million synthetic reviews of 100,000 items. `service.py` times the same calls over HTTP.
"""

import logging
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import polars as pl
from catalogue import SETS, items_of
from harness import data_file, print_table, timed

import multicrit as mc

SITES = {"small": (10_000, 1_000, 200), "large": (1_000_000, 100_000, 100_000)}


def site(size):
    ratings = mc.synthetic_ratings(*SITES[size], blanks=0.2, attributes=True, times=True, seed=5)
    items = pl.DataFrame({"item": range(SITES[size][2])}).join(ratings.catalogue.frame, on="item", how="left")
    return replace(ratings, catalogue=None), items.with_columns(district=pl.format("d{}", pl.col("item") % 100))


def fits():
    def compare(name, ratings, items):
        bare = timed(lambda: mc.Auto().fit(replace(ratings, time=None)), 3)[0]
        full = timed(lambda: mc.Auto().fit(ratings, items=items), 3)[0]
        return {"fit": name, "bare, s": bare, "with attributes and times, s": full, "ratio": full / bare}

    real = [(name, mc.read_ratings(pl.read_csv(data_file("catalogue", name))), items_of(name)) for name in SETS]
    print_table([compare(*one) for one in (*real, ("the large site", *site("large")))])


def in_python(model, users, items):
    """Milliseconds: the median over some users or items."""
    criterion, some = model.criteria[0], users[:1000]
    by_user = {
        "a list": {},
        "filtered to 1% of the items": {"where": {"district": "d7"}},
        "with a cap": {"cap": {"city": 2}},
        "with weights": {"weights": {criterion: 2}},
        "by rating": {"by": "rating"},
        "Pareto": {"pareto": True},
        "with reasons": {"reasons": True},
    }
    calls = {
        name: lambda at, options=options: model.recommend(users[at], **options) for name, options in by_user.items()
    }
    own = pl.DataFrame({"user": some, "district": [f"d{at % 100}" for at in range(len(some))]})
    calls |= {
        "a new filter each time": lambda at: model.recommend(users[at], where={"price": {"max": 60 + at}}),
        "explain": lambda at: model.explain(users[at], items[at]),
        "similar items": lambda at: model.similar_items(items[at]),
        "scorecard": lambda at: model.scorecard(items[at]),
        "scorecard, rivals by city": lambda at: model.scorecard(items[at], "city"),
        "1,000 users' lists": lambda _: model.recommend(some),
        "1,000 users, own filters": lambda _: model.recommend(own),
        "1,000 users, with reasons": lambda _: model.recommend(some, reasons=True),
        "change an item": lambda at: model.update(items=[{"item": items[at], "price": 50.0 + at}]),
        "add an item, then a list": lambda at: model.update(items=[{"item": -1 - at, "price": 99}]).recommend(users[0]),
    }
    return {
        name: 1000 * timed(lambda call=call, at=iter(range(99)): call(next(at)), 3 if "1,000" in name else 21)[0]  # noqa: B008
        for name, call in calls.items()
    }


def as_commands(folder, user, item):
    Path(folder, "item.csv").write_text(f"item,price\n{item},75\n")
    lists = f"recommend model.mcr --user {user}"
    commands = {
        "a list": lists,
        "filtered, with a cap": f"{lists} --where district=d7 --cap city=2",
        "with reasons": f"{lists} --reasons",
        "scorecard": f"scorecard model.mcr --item {item}",
        "change an item": "update model.mcr --items item.csv",
    }

    def run(command):
        subprocess.run(
            [sys.executable, "-m", "multicrit", *command.split()], cwd=folder, capture_output=True, check=True
        )

    return {name: timed(lambda command=command: run(command), 3)[0] for name, command in commands.items()}


def calls():
    found = {"Python, ms": {}, "command, s": {}}
    for size in SITES:
        ratings, items = site(size)
        model, frame = mc.Auto().fit(ratings, items=items), ratings.to_polars()
        users, reviewed = (frame[key].unique(maintain_order=True).to_list() for key in ("user", "item"))
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder, "model.mcr"))
            found["command, s"][size] = as_commands(folder, users[0], reviewed[0])
        found["Python, ms"][size] = in_python(model, users, reviewed)
    for title, by_size in found.items():
        print_table([{title: name} | {size: by_size[size][name] for size in SITES} for name in by_size["small"]])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    for part in sys.argv[1:] or ("fits", "calls"):
        {"fits": fits, "calls": calls}[part]()
