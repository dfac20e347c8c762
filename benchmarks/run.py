"""Run the named benchmarks, or all of them. In one process, a slow peer that several need runs only once."""

import runpy
import sys
from pathlib import Path

BENCHMARKS = (
    "rough",
    "hosvd_anfis",
    "baselines",
    "auto",
    "lists",
    "catalogue",
    "ablation",
    "reading",
    "updates",
    "service",
    "startup",
    "calls",
    "scale",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or (*BENCHMARKS, "spark_fit"):
        print(f"## {name}\n", flush=True)
        sys.argv = [str(Path(__file__).with_name(f"{name}.py"))]
        runpy.run_path(sys.argv[0], run_name="__main__")
