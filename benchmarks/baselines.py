"""The baselines beside Surprise, and the time that a comparison of every model takes.

`python baselines.py [SET]` runs both on one set, in place of beer and yahoo13.
"""

import subprocess
import sys

from harness import data_file, print_table, timed
from peers import ours, surprise


def beside_surprise(name="beer"):
    rows = []
    for model in ("cf", "ub-pearson", "slope-one", "funk-svd", "bias"):
        peer, own = surprise(name, model), ours(name, model)
        rows.append(
            {
                name: model,
                "Surprise (s)": peer["seconds"],
                "multicrit (s)": own["seconds"],
                "times faster": peer["seconds"] / own["seconds"],
                "Surprise RMSE": peer["rmse"],
                "multicrit RMSE": own["rmse"],
                "Surprise MB": peer["mb"],
                "multicrit MB": own["mb"],
            }
        )
    print_table(rows)


def five_folds(name="yahoo13"):
    """The whole command, from start to exit, once a short run has compiled the kernels."""

    def run(*options):
        command = [sys.executable, "-m", "multicrit", "evaluate", data_file("clean", name), "--model", "all", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    run("--holdout", "0.2", "--list-users", "10")
    seconds = {"default (s)": timed(run)[0], "without lists (s)": timed(lambda: run("--list-users", "0"))[0]}
    print_table([{"five folds of every model": name, **seconds}])


if __name__ == "__main__":
    beside_surprise(*sys.argv[1:])
    five_folds(*sys.argv[1:])
