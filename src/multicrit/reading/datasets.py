"""Public data sets: downloaded once, checked against `registry.txt`, and cleaned."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from multicrit.data.ratings import Ratings
from multicrit.errors import MulticritError, unknown
from multicrit.progress import track
from multicrit.reading.read import read_quietly

_REGISTRY = Path(__file__).with_name("registry.txt")
_NO_LICENCE = "No licence is known. Ask its publishers before any use beyond research, and do not pass it on."
# Eight films are listed twice with the same reviews, which would leak across a split.
_YAHOO_TWINS = {554: 163, 577: 322, 359: 217, 578: 84, 966: 292, 843: 150, 699: 413, 964: 91}
_UNNAMED = ("c1", "c2", "c3", "c4")
_HOTEL = ("value", "service", "rooms", "location", "cleanliness", "checkin", "business")


@dataclass(frozen=True)
class Dataset:
    """`load(paths of the files, criteria)` gives the cleaned reviews."""

    about: str
    criteria: tuple[str, ...]
    files: tuple[str, ...]
    load: Callable[[list[Path], tuple[str, ...]], Ratings]
    credit: str
    terms: str = _NO_LICENCE


def _table(paths: list[Path], criteria: tuple[str, ...], missing: int | None = None) -> Ratings:
    ratings = read_quietly(paths[0], missing=missing)
    return replace(ratings, schema=replace(ratings.schema, criteria=criteria))


def _hotels(paths: list[Path], criteria: tuple[str, ...]) -> Ratings:
    return _table(paths, criteria, missing=0)


def _yahoo13(paths: list[Path], criteria: tuple[str, ...]) -> Ratings:
    columns = ["user", *criteria, "overall", "item", "counter"]
    rows = pl.read_csv(paths[0], separator="\t", has_header=False, new_columns=columns)
    return read_quietly(rows.with_columns(pl.col("item").replace(_YAHOO_TWINS)), criteria=criteria)


def _matrices(paths: list[Path], criteria: tuple[str, ...]) -> Ratings:
    """A sparse matrix for each rating, of a training part and then of a test part, whose review of a pair wins."""
    import scipy.sparse

    parts, columns = [], ("overall", *criteria)
    for first in (0, len(columns)):
        matrices = [scipy.sparse.csr_array(scipy.sparse.load_npz(path)) for path in paths[first:][: len(columns)]]
        user, item = matrices[0].nonzero()
        ratings = {name: matrix[user, item] for name, matrix in zip(columns, matrices, strict=True)}
        parts.append(pl.DataFrame({"user": user, "item": item, **ratings}))
    return read_quietly(pl.concat(parts), criteria=criteria, missing=0)


def _matrix_files(prefix: str, criteria: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{prefix}_{part}_{at}.npz" for part in ("tr", "ts") for at in range(1 + len(criteria)))


DATASETS = {
    "yahoo13": Dataset(
        "60,933 film reviews, 1 to 13",
        _UNNAMED,
        ("data_movies.txt",),
        _yahoo13,
        "Yahoo! Movies, from github.com/an888ha/multi_criteria_recommender_system.",
    ),
    "yahoo5": Dataset(
        "50,689 film reviews, 1 to 5",
        ("visuals", "direction", "story", "acting"),
        ("multi_YM.csv",),
        _table,
        "Yahoo! Movies, from github.com/csulb-datascience/Multi-criteria-Recommend-System.",
    ),
    "tripadvisor": Dataset(
        "41,638 hotel reviews, 1 to 5",
        _HOTEL,
        _matrix_files("TA", _HOTEL),
        _matrices,
        "TripAdvisor, from github.com/jindeok/CA-GF. The criteria's names are inferred.",
    ),
    "tripadvisor5": Dataset(
        "34,383 hotel reviews, overall 3 to 5 only",
        _HOTEL,
        ("TA5_rating.inter",),
        _hotels,
        "TripAdvisor, from github.com/jindeok/CPA-LGC-Recbole.",
    ),
    "opentable": Dataset(
        "6,366 restaurant reviews, 1 to 5",
        ("food", "service", "ambience", "value"),
        ("opentable.csv",),
        _table,
        "OpenTable, collected by Yong Zheng, from github.com/irecsys/RecData.",
    ),
    "itm": Dataset(
        "4,798 reviews of student projects, 1 to 5",
        ("app", "data", "ease"),
        ("itm.inter",),
        _table,
        "ITM-Rec, collected by Yong Zheng, from github.com/irecsys/MCRecKit.",
    ),
    "beer": Dataset(
        "624,998 beer reviews, 1 to 5 in halves",
        _UNNAMED,
        _matrix_files("BA", _UNNAMED),
        _matrices,
        "BeerAdvocate, from github.com/jindeok/CA-GF.",
    ),
    "restaurants": Dataset(
        "1,161 restaurant reviews, 0 to 2",
        ("food", "service"),
        ("rating_final.csv",),
        _table,
        "The UCI restaurant data of Ponce Medellín and González Serna.",
        "CC BY 4.0: give this credit wherever you use it.",
    ),
}


def find_dataset(name: str) -> Dataset:
    if name not in DATASETS:
        raise unknown("data set", name, DATASETS)
    return DATASETS[name]


def cache_folder() -> Path:
    """MULTICRIT_CACHE, or else the system's place for a user's caches."""
    import pooch

    return Path(os.environ.get("MULTICRIT_CACHE") or pooch.os_cache("multicrit")).expanduser()


def load_dataset(name: str) -> Ratings:
    """A public data set, cleaned. The first call downloads it; `multicrit datasets` lists names, credit and terms."""
    dataset = find_dataset(name)
    ratings = dataset.load(_fetch(dataset.files), dataset.criteria)
    # Read again in the plain layout, so that models remember these column names and not the download's.
    return read_quietly(ratings.to_polars().cast({"user": pl.String, "item": pl.String}), criteria=dataset.criteria)


def _fetch(files: tuple[str, ...]) -> list[Path]:
    import pooch

    store = pooch.Pooch(cache_folder(), base_url="")
    store.load_registry(_REGISTRY)
    if mirror := os.environ.get("MULTICRIT_MIRROR"):
        store.urls = {file: f"{mirror.rstrip('/')}/{file}" for file in store.urls}
    paths: list[Path] = []
    for file in track(files, "Downloading"):
        try:
            paths.append(Path(store.fetch(file)))
        except (OSError, ValueError) as error:  # those of `requests` are OSErrors; a wrong checksum is a ValueError
            wanted = [one for one in files[len(paths) :] if one == file or not (store.abspath / one).exists()]
            addresses = "".join(f"\n  {store.get_url(one)}" for one in wanted)
            raise MulticritError(
                f"Cannot get {file}: {_reason(error, store.abspath / file)}. Download the following by other means, "
                f"put it in {store.abspath} under the same name, and try again:{addresses}"
            ) from error
    return paths


def _reason(error: Exception, cached: Path) -> str:
    if not isinstance(error, OSError):
        return "the download does not have the known checksum"
    status = getattr(getattr(error, "response", None), "status_code", None)
    reason = f"the server answered {status}" if status else error.strerror or "the server cannot be reached"
    return f"the copy in the cache does not have the known checksum, and {reason}" if cached.exists() else reason
