"""How long commands take from a cold start, compiling included the first time."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import print_table, timed

import multicrit as mc

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        empty_cache = os.environ | {"NUMBA_CACHE_DIR": folder}
        mc.sample_ratings().to_polars().write_csv(Path(folder, "reviews.csv"))

        def measure(command, repeats, note=""):
            line = [Path(sys.executable).with_name("multicrit"), *command.split()]
            run = {"cwd": folder, "env": empty_cache, "capture_output": True, "check": True}
            return {"multicrit": command + note, "seconds": timed(lambda: subprocess.run(line, **run), repeats)[0]}

        print_table(
            [
                measure("--help", 5),
                measure("demo", 1, " (first run)"),
                measure("demo", 3),
                measure("fit reviews.csv -o hotels.mcr", 3),
                measure("recommend hotels.mcr --user ann", 5),
            ]
        )
