"""A reason as data, and its two wordings. Each function here words one kind from its values, and from nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from multicrit.explaining.words import Words, called, counted, day, listed, plain, readable, singular

type Wordings = tuple[str | None, str]


@dataclass(frozen=True, slots=True)
class Fact:
    """One reason. `customer` is None for what only an analyst is told. Ratings in `values` are the user's numbers."""

    kind: str
    values: dict[str, Any]
    customer: str | None
    analyst: str


def kind[**Values](word: Callable[Values, Wordings]) -> Callable[Values, Fact]:
    """Turn the wording of some values into the maker of facts of that name."""

    def make(*words: Values.args, **values: Values.kwargs) -> Fact:
        return Fact(word.__name__, values, *word(*words, **values))

    return make


@kind
def seen(words: Words, *, rating: float) -> Wordings:
    return f"You rated it {words.given(rating)}.", f"This user has already rated it {words.given(rating)}."


@kind
def poor_match(words: Words, *, expected: float, average: float) -> Wordings:
    return (
        f"It may not suit you: we expect you to rate it {words.mean(expected)}.",
        f"The expected rating, {expected:z.2f}, is worse than the site's average of {average:z.2f}.",
    )


@kind
def good_match(words: Words, *, expected: float) -> Wordings:
    return (
        f"We expect you to rate it {words.mean(expected)}.",
        f"The expected rating, {expected:z.2f}, counts as a like.",
    )


def _criterion_ratings(words: Words, criterion: str, count: int, mean: float, average: float) -> str:
    return (
        f"For {words.label[criterion]} it has {counted(count, 'rating')} with a mean of {mean:z.2f}, "
        f"{words.compared(mean, average, criterion)} the site's {average:z.2f}."
    )


@kind
def weight(words: Words, *, criterion: str, count: int, mean: float | None, average: float | None) -> Wordings:
    label = words.label[criterion]
    asked, stressed = f"You care about {label}", f"The request stresses {label}."
    if mean is None or average is None:
        return f"{asked}, but nobody has rated it for that yet.", f"{stressed} No review of this item rates that."
    side = words.compared(mean, average, criterion).replace("level with", "about")
    verb = "one reviewer gave it" if count == 1 else "it scores"
    return (
        f"{asked}, and {verb} {words.mean(mean, criterion)} for that, {side} average.",
        f"{stressed} {_criterion_ratings(words, criterion, count, mean, average)}",
    )


@kind
def minimum(words: Words, *, limits: dict[str, float], expected: dict[str, float], met: bool) -> Wordings:
    def limit(name: str) -> str:
        return f"{plain(limits[name])} {'overall' if name == 'overall' else f'for {words.label[name]}'}"

    noun = "limit" if any(words.scale[name].lower_is_better for name in limits) else "minimum"
    wanted = f"{noun} of {listed(map(limit, limits))}"
    verb = "meet" if met else "miss"
    figures = listed(f"{value:z.2f}" for value in expected.values())
    return f"We expect it to {verb} your {wanted}.", f"It is expected to {verb} the {wanted}, at {figures}."


@kind
def where(words: Words, *, attributes: dict[str, Any], met: bool) -> Wordings:
    def has(name: str, value: Any) -> str:
        label = readable(name)
        if not isinstance(value, list) or not value:
            return f"its {label} is {plain(value)}"
        several = len(value) > 1 and label != singular(label)
        return f"its {label} are {listed(value)}" if several else f"its {singular(label)} is {listed(value)}"

    held = listed(has(*attribute) for attribute in attributes.items())
    verb = "matches" if met else "does not match"
    return f"It {verb} your search: {held}.", f"It {verb} the filter: {held}."


@kind
def liked_item(words: Words, *, item: str, title: str, rating: float, tried: int, liked: int) -> Wordings:
    rated = f"gave {words.given(rating)} to {called(item, title)}"
    return (
        f"You {rated}, and {liked:,} others who liked it also liked this one.",
        f"This user {rated}. Of the {tried:,} others who liked that and rated this item, {liked:,} liked this too.",
    )


@kind
def attribute(
    words: Words,
    *,
    attribute: str,
    is_tag: bool,
    value: str,
    rated: int,
    liked: int,
    item: str,
    title: str,
    rating: float,
) -> Wordings:
    label, example = singular(readable(attribute)) if is_tag else readable(attribute), called(item, title)
    shares = f"It shares the {label} {value} with" if is_tag else f"It shares its {label}, {value}, with"
    return (
        f"{shares} {example}, which you rated {words.given(rating)}."
        if liked == 1
        else f"{shares} {example} and {liked - 1:,} more that you liked.",
        f"{shares} {counted(rated, 'item')} that this user rated, {liked:,} of them liked. "
        f"They gave {words.given(rating)} to {example}.",
    )


def _standing_out(words: Words, *, criterion: str, count: int, mean: float, average: float) -> Wordings:
    return (
        f"Reviewers give it {words.mean(mean, criterion)} for {words.label[criterion]}, "
        f"against an average of {words.rounded(average, criterion)}.",
        _criterion_ratings(words, criterion, count, mean, average),
    )


@kind
def strength(words: Words, **values: Any) -> Wordings:
    return _standing_out(words, **values)


@kind
def weakness(words: Words, **values: Any) -> Wordings:
    return _standing_out(words, **values)


@kind
def popular_lately(words: Words, *, since: str, recent: int, dated: int, site_share: float) -> Wordings:
    return (
        f"It is gaining attention, with {recent:,} reviews since {day(since)}.",
        f"{recent:,} of its {dated:,} dated reviews are from {day(since)} on, against {site_share:.0%} of the site's "
        "since its first.",
    )


@kind
def rating_trend(words: Words, *, since: str, recent: int, mean: float, earlier: int, mean_before: float) -> Wordings:
    change = "improved" if words.is_better(mean, mean_before) else "slipped"
    return (
        f"It has {change}: {words.mean(mean)} since {day(since)}, against {words.rounded(mean_before)} before.",
        f"It has {change}: its {recent:,} ratings from {day(since)} on average {mean:z.2f}, "
        f"and the {earlier:,} before them {mean_before:z.2f}.",
    )


@kind
def item_reviews(words: Words, *, reviews: int, count: int, mean: float | None) -> Wordings:
    if mean is None:
        lack = "It has no overall rating yet." if reviews else "It has no reviews yet."
        return lack, lack
    if count == 1:
        return (only := f"Its only rating so far is {words.given(mean)}."), only
    return (
        f"Its {count:,} ratings average {words.mean(mean)}.",
        f"Its {count:,} overall ratings average {mean:z.2f}.",
    )


@kind
def user_reviews(words: Words, *, reviews: int, count: int | None, mean: float | None) -> Wordings:
    if not count or mean is None:
        return None, f"This user has {counted(reviews, 'review') if reviews else 'no reviews'}."
    if count == 1:
        return None, f"This user's only rating is {words.given(mean)}."
    return None, f"This user's {count:,} overall ratings average {mean:z.2f}."


@kind
def criterion(
    words: Words, *, criterion: str, value: float, usual: float, usual_of: str, count: int | None
) -> Wordings:
    if usual_of == "user":
        yardstick = f"this user's mean of {usual:z.2f} ({counted(count or 0, 'rating')})"
    else:
        why = "the model holds no user's ratings" if count is None else "this user has never rated it"
        yardstick = f"the site's mean of {usual:z.2f} ({why})"
    side = "better" if words.is_better(value, usual, criterion) else "worse"
    return None, f"On {words.label[criterion]}, {value:z.2f} is expected: {side} than {yardstick}."


@kind
def pick(words: Words, *, items: list[dict[str, Any]]) -> Wordings:
    cited = listed(f"{called(one['item'], one['title'])} (rated {plain(round(one['rating'], 2))})" for one in items)
    return None, f"Of the items that this user liked, the ranking leans most on {cited}."


@kind
def fallback(words: Words) -> Wordings:
    return None, "Nothing links this user to this item, so the estimate comes from their average ratings."


@kind
def method(words: Words, *, sentence: str) -> Wordings:
    """What a part of the model says of its own working."""
    return None, words.relabelled(sentence)
