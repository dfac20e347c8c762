"""Every feature of the three main models, through Python and the command line, on long-tailed synthetic reviews.

Give any of the sizes, models or interfaces to run only those: `python benchmarks/scale.py 1M auto python`.
Lists for all users that would take over 20 seconds are stopped then; their time is extrapolated and marked with ~.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import isolated, peak_megabytes, print_table, timed

# Reviews, users and items. "skewed" adds an item that 60,000 users rated, and a user with 20,000 ratings.
SIZES = {
    "100k": (100_000, 10_000, 1_000),
    "1M": (1_000_000, 100_000, 10_000),
    "10M": (10_000_000, 1_000_000, 100_000),
    "skewed": (1_000_000, 100_000, 30_000),
    "site": (1_000_000, 800_000, 10_000),
    "10M-attributes": (10_000_000, 1_000_000, 100_000),
}
# These also have attributes and times, and are for `auto` alone. On the site, as on hotels, most users have one review.
SHAPES = {"site": {"one_review": 0.9, "blanks": 0.4}, "10M-attributes": {"blanks": 0.05}}
MODELS = ("auto", "rough", "hosvd-anfis")
PAIRS = 10_000
LIST_SECONDS = 20
LIST_USERS = 200  # whose lists `evaluate` scores
USER, ITEM = 0, 0  # the busiest of each


def write_data(size, folder):
    import polars as pl

    import multicrit as mc

    shape = SHAPES[size] | {"attributes": True, "times": True} if size in SHAPES else {"blanks": 0.05}
    ratings = mc.synthetic_ratings(*SIZES[size], **shape, seed=11)
    frame = ratings.to_polars()
    if ratings.catalogue:
        ratings.catalogue.frame.write_csv(Path(folder, "items.csv"))
    if size == "skewed":
        crowd = frame[:60_000].with_columns(user=pl.int_range(60_000), item=pl.lit(ITEM, pl.Int64))
        glutton = frame[-20_000:].with_columns(user=pl.lit(USER, pl.Int64), item=pl.int_range(20_000))
        frame = pl.concat([frame, crowd, glutton]).unique(["user", "item"], maintain_order=True)
    frame[PAIRS:].write_csv(Path(folder, "reviews.csv"))
    frame[:PAIRS].write_csv(Path(folder, "held.csv"))
    frame[:1].with_columns(user=USER).write_csv(Path(folder, "one.csv"))
    return {"users": frame["user"][PAIRS:].n_unique()}


def whole_time(started, listed, users):
    seconds = time.perf_counter() - started
    return seconds if listed >= users else f"~{seconds * users / max(listed, 1):,.0f}"


def through_python(name, folder, users):
    import polars as pl

    import multicrit as mc

    os.chdir(folder)
    held, one = pl.read_csv("held.csv"), pl.read_csv("one.csv").to_dicts()
    warm = mc.make_model(name).fit(held).update(one)
    warm.complete(held), warm.recommend(USER), warm.explain(USER, ITEM)
    seconds, items = {}, "items.csv" if os.path.exists("items.csv") else None
    seconds["read"], ratings = timed(lambda: mc.read_ratings("reviews.csv"))
    seconds["fit"], model = timed(lambda: mc.make_model(name).fit(ratings, items=items))
    fit_memory = peak_megabytes()
    typical = held["user"].head(21).to_list()
    seconds["predict"], _ = timed(lambda: model.predict(held))
    seconds["complete"], _ = timed(lambda: model.complete(held))
    seconds["recommend one"], _ = timed(lambda: model.recommend(typical.pop()), repeats=21)
    seconds["recommend busiest"], _ = timed(lambda: model.recommend(USER))
    started, listed = time.perf_counter(), 0
    for batch in model.recommend_batches(rows=1000):
        listed += batch["user"].n_unique()
        if time.perf_counter() - started > LIST_SECONDS:
            break
    seconds["recommend all"] = whole_time(started, listed, users)
    seconds["explain busiest"], _ = timed(lambda: model.explain(USER, ITEM))
    seconds["save"], _ = timed(lambda: model.save("model.mcr"))
    rows = held.head(21).to_dicts()
    seconds["update"], _ = timed(lambda: model.update([rows.pop()]), repeats=21)
    seconds["update busiest"], _ = timed(lambda: model.update(one))
    model = None
    seconds["load"] = timed(lambda: mc.load("model.mcr"))[0]
    seconds["evaluate"], _ = timed(lambda: mc.evaluate(ratings, [name], items=items, test=held, list_users=LIST_USERS))
    return seconds | {"MB after fit": fit_memory, "file MB": os.path.getsize("model.mcr") / 2**20}


def through_command_line(name, folder, users):
    megabytes = {}

    def start(command):
        line = [Path(sys.executable).with_name("multicrit"), *command.split()]
        return subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def finish(process, label):
        _, status, usage = os.wait4(process.pid, 0)
        megabytes[label] = usage.ru_maxrss / 1024
        return status

    def run(command):
        process = start(command)
        process.stdout.read()
        assert finish(process, command.split()[0]) == 0, command

    def list_everyone():
        started, lines = time.perf_counter(), -1
        process = start("recommend model.mcr --all-users")
        while chunk := process.stdout.read1():
            lines += chunk.count(b"\n")
            if lines > 0 and time.perf_counter() - started > LIST_SECONDS:
                process.kill()
                break
        stopped = finish(process, "all") != 0
        return whole_time(started, lines // 10 if stopped else users, users)

    commands = {
        "read": "inspect reviews.csv",
        "fit": f"fit reviews.csv -o model.mcr --model {name}"
        + " --items items.csv" * Path(folder, "items.csv").exists(),
        "predict": "predict model.mcr held.csv",
        "complete": "complete model.mcr held.csv",
        "recommend busiest": f"recommend model.mcr --user {USER}",
        "explain busiest": f"explain model.mcr --user {USER} --item {ITEM}",
        "update busiest": "update model.mcr one.csv",
        "evaluate": f"evaluate reviews.csv --test held.csv --model {name} --list-users {LIST_USERS}",
    }
    seconds = {label: timed(lambda command=command: run(command))[0] for label, command in commands.items()}
    seconds["recommend all"] = list_everyone()
    return seconds | {"MB, fit": megabytes["fit"], "MB, recommend all": megabytes["all"]}


def chosen(options):
    return [option for option in options if option in sys.argv] or list(options)


if __name__ == "__main__":
    results = {(interface, name): {} for interface in chosen(["python", "cli"]) for name in chosen(MODELS)}
    for size in chosen(SIZES):
        with tempfile.TemporaryDirectory() as folder:
            users = isolated(write_data, size, folder)["users"]
            for (interface, name), by_size in results.items():
                if size in SHAPES and name != "auto":
                    continue
                arguments = name, folder, users
                in_python = interface == "python"
                by_size[size] = isolated(through_python, *arguments) if in_python else through_command_line(*arguments)
                print(size, name, interface, by_size[size], file=sys.stderr, flush=True)
    for (interface, name), by_size in results.items():
        if not by_size:  # only sizes for `auto` were asked for
            continue
        features = next(iter(by_size.values()))
        print_table([{f"{name}, {interface} (s)": one} | {s: by_size[s][one] for s in by_size} for one in features])
