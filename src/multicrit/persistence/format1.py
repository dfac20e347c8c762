"""The header of a format-1 file, which release 0.1.0 wrote, as format 2 would hold it.

Format 1 named each part by its class, and its state by its attributes. This table of those names is frozen: each
becomes version 1 of a tag, and an attribute's name in the file is the same without its underscore.
"""

from typing import Any

from multicrit.parts import CUSTOM, Settings
from multicrit.persistence.codec import UNFITTED

_TAGS = {
    "Auto": "model/auto",
    "Bias": "model/bias",
    "CF": "model/cf",
    "FunkSVD": "model/funk-svd",
    "HosvdAnfis": "model/hosvd-anfis",
    "MCSimilarity": "model/mc-similarity",
    "Pipeline": "model/pipeline",
    "Popular": "model/popular",
    "RoughMCCF": "model/rough",
    "SVR": "model/svr",
    "SlopeOne": "model/slope-one",
    "TotalReg": "model/total-reg",
    "UBPearson": "model/ub-pearson",
    "TwoStep": "two-step",
    "AroundUserMean": "around-user-mean",
    "BiasShortlists": "bias-shortlists",
    "MostReviewed": "most-reviewed",
    "DampedMeans": "damped-means",
    "Biases": "biases",
    "Factors": "factors",
    "GradientFactors": "funk-svd",
    "Hosvd": "hosvd",
    "ItemDeviations": "slope-one",
    "ItemMeans": "item-means",
    "Neighbours": "neighbours",
    "Tastes": "hosvd-embedding",
    "AnfisRules": "anfis",
    "Regression": "regression",
    "RoughWeights": "rough",
    "SupportVectors": "svr",
}
_LEFT_OUT_IF_UNUSED = {"Regression": {"item_coefficients": None}}


def migrate(content: dict[str, Any]) -> dict[str, Any]:
    """The sections. The reviews are undated, and the method of `auto`, which no longer exists, is None."""
    old = content["dict"]
    method = None if old["method"]["class"] == "AutoMethod" else _value(old["method"])
    reviews = old["reviews"] and {"dict": old["reviews"]["dict"] | {"time": None}}
    ids = {side: _ids(**old[side]["dict"]) for side in ("users", "items")}
    return old | ids | {"model": _value(old["model"]), "method": method, "reviews": reviews}


def _ids(kind: str, json: Any) -> dict[str, Any]:
    return {"dict": {"kind": kind, "labels": {"series": "", "type": "String", "json": json}}}


def _value(saved: Any) -> Any:
    match saved:
        case {"class": "RuleSet", "learnt": learnt}:  # no longer a part
            return {"dict": _state("RuleSet", learnt["dict"])}
        case {"class": name, "settings": settings, "learnt": learnt}:
            state = _state(name, _with_embedding(_value(learnt)["dict"]))
            tag = name if name.startswith(CUSTOM) else _TAGS[name]
            return {"part": tag, "version": 1, "settings": _value(settings)["dict"], "state": state}
        case {"dict": entries}:
            return {"dict": {key: _value(one) for key, one in entries.items()}}
        case {"list": entries} | {"tuple": entries}:
            return dict.fromkeys(saved, [_value(one) for one in entries])  # noqa: RUF024
    return saved


def _with_embedding(learnt: dict[str, Any]) -> dict[str, Any]:
    """`Hosvd` held its biases beside the embedding, which now holds them."""
    match learnt:
        case {"tastes_": {"part": "hosvd-embedding"} as embedding, "biases_": biases, **rest}:
            return rest | {"embedding_": embedding | {"state": embedding["state"] | {"biases": biases}}}
    return learnt


def _state(name: str, learnt: dict[str, Any]) -> Any:
    if not learnt:
        return UNFITTED
    if not name.startswith(CUSTOM):
        return _LEFT_OUT_IF_UNUSED.get(name, {}) | {attribute[:-1]: one for attribute, one in learnt.items()}
    # A custom part's attributes keep their names, but for those that it has from a built-in parent.
    stored = getattr(Settings.classes.get(name), "stored", None)
    return {key[:-1] if stored and key[:-1] in stored.learnt else key: one for key, one in learnt.items()}
