"""Reading a large CSV, against a bare `polars.read_csv`. The target is at most 3 times as long.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
import time
from pathlib import Path

import harness

TARGET = 3


def files(rows):
    """Synthetic reviews with four criteria, in the shapes that exports have."""
    import polars as pl

    import multicrit as mc

    plain = mc.synthetic_ratings(rows, blanks=0.05).to_polars().cast({pl.Float32: pl.Int8})
    yield "numeric ids", plain
    yield "1% repeated pairs", pl.concat([plain[: rows - rows // 100], plain[: rows // 100]])
    yield "dates", plain.with_columns(date=(pl.int_range(pl.len()).hash() % 5000 + 15_000).cast(pl.Int32).cast(pl.Date))
    yield "text ids", plain.with_columns(user=pl.format("guest-{}", "user"), item=pl.format("hotel-{}", "item"))


def measure(path, repeats=5):
    """The two readers take turns, so that a busy moment hits both."""
    import polars as pl

    from multicrit.reading.read import read_quietly

    wall, cpu = {}, {}
    for _ in range(repeats):
        for read in (pl.read_csv, read_quietly):
            started = time.process_time()
            seconds, _ = harness.timed(lambda read=read: len(read(path)))
            wall.setdefault(read, []).append(seconds)
            cpu.setdefault(read, []).append(time.process_time() - started)
    bare, ours, bare_cpu, ours_cpu = (sorted(one)[repeats // 2] for one in (*wall.values(), *cpu.values()))
    ratios = {"ratio": ours / bare, "CPU ratio": ours_cpu / bare_cpu, "met": ours <= TARGET * bare}
    return {"polars.read_csv (s)": bare, "read_ratings (s)": ours, **ratios}


def main(rows=10_000_000):
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "reviews.csv"
        for name, frame in files(rows):
            frame.write_csv(path)
            results.append({"file": f"{rows:,} rows, {name}", **measure(path)})
    harness.print_table(results)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
