"""Which model to choose, in words."""

from multicrit.evaluation.comparison import Comparison


def verdict(comparison: Comparison) -> dict[str, str]:
    """A sentence or two for each use of a model. Nothing where there is no choice to make."""
    if len(comparison.models) < 2 or comparison.splitting.score_training_rows:
        return {}
    found = {"Ratings": _choice(comparison, "rmse", "RMSE")}
    if comparison.scoring.has_lists:
        ndcg = f"ndcg@{comparison.scoring.n}"
        found["Lists"] = _choice(comparison, ndcg, ndcg.upper())
        if all(comparison.ranking(f"{group}_{ndcg}").enough_users for group in ("returning", "new")):
            for group in ("returning", "new"):
                found[f"Lists for {group} users"] = _choice(comparison, f"{group}_{ndcg}", ndcg.upper())
    return found


def caveats(comparison: Comparison) -> list[str]:
    """What limits the verdict."""
    splitting = comparison.splitting
    if comparison.ratings.time is None or splitting.by_time or splitting.test or splitting.score_training_rows:
        return []
    return ["A random split lets the models learn from later reviews. To choose one for future reviews, use --by-time."]


def _choice(comparison: Comparison, measure: str, title: str) -> str:
    ranking, labels = comparison.ranking(measure), list(comparison.models)
    if not ranking.enough_users:
        return "The data cannot tell: too few users were scored."
    best = ranking.own[ranking.best].value
    if ranking.winner is not None:
        _, second = min((abs(gap.value), at) for at, gap in enumerate(ranking.gaps) if at != ranking.best)
        return (
            f"Choose {labels[ranking.best]}. Its {title} is {best:.4f}, "
            f"against {ranking.own[second].value:.4f} for the next best, {labels[second]}."
        )
    if not ranking.tells_apart:
        return f"The data cannot tell the models apart. The best {title} is {best:.4f}."
    *others, last = (f"{labels[at]} ({ranking.own[at].value:.4f})" for at in ranking.leaders)
    rest = [label for at, label in enumerate(labels) if at not in ranking.leaders]
    worse = f"{rest[0]} is" if len(rest) == 1 else f"The other {len(rest)} are"
    return (
        f"The data cannot tell {', '.join(others)} and {last} apart by {title}. {worse} behind {labels[ranking.best]}."
    )
