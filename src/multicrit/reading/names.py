"""What the name of a column says about its role."""

import functools
import re
import unicodedata
from collections.abc import Sequence

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_REMARK = re.compile(r"(?<=\w)\s*[(\[].*[)\]]$")
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOUNS = {
    "user": _set(
        "user reviewer customer guest member author rater student visitor client person respondent participant "
        "consumer viewer patient traveler traveller profile buyer shopper diner reader player passenger critic judge"
    ),
    "item": _set(
        "item hotel product movie film place restaurant business beer book wine game course listing venue article "
        "album song track show anime doctor professor teacher company airline recipe coffee"
    ),
}
# These name a user or an item only with "id" after them: alone, "location" is a criterion.
_NOUNS_WITH_ID = {
    "user": _set("u account cust usr subject"),
    "item": _set("i m location app offering property store shop service room content title prod video car model"),
}
_ITEM_CODES = _set("asin parentasin isbn sku")
_ID_WORDS = ("id", "uuid", "guid", "key", "no", "nr", "num", "number", "code", "idx", "index")
_SCORES = ("rating", "ratings", "score", "stars", "star", "starrating", "grade", "mark", "rate")
_TIME_WORDS = _set("date time timestamp datetime ts created updated modified posted published submitted reviewed rated")
_OTHER_DATES = _set("birth birthday dob join joined signup registered registration member since release released")
_LABELS = _set("criterion criteria aspect attribute dimension facet")
_TITLES = _set("title name label")

_CODED = _set(
    "brand chain brewery brewer maker manufacturer publisher author artist director owner host seller vendor store "
    "city town district area state county postal plz place genre style cuisine department key no"
)
_SUMMARIES = _set(
    "rating ratings score scores review reviews reviewers vote votes likes popularity rank ranking overall"
)
_STATISTICS = _set("avg average mean median count n num total stars")

BARE_NOUN = 4  # the ranks of user and item from here on are names without "id"

_NOT_RATINGS = {
    "an id": _set("id ids uuid guid idx index unnamed zip zipcode postcode isbn asin sku"),
    "a count": _set(
        "count counts num number nr votes likes dislikes upvotes downvotes nights visits reviews "
        "adults children guests party"
    ),
    "a date": _set("date timestamp datetime year month day weekday hour"),
    "a category": _set("type kind category class group segment code status country region language"),
    "not a rating": _set("age gender sex lat latitude lon lng longitude abv avg average mean version"),
}


def label(name: str) -> str:
    """A header cell as a name to show, without stray spaces or RecBole's type."""
    return _RECBOLE_TYPE.sub("", " ".join(name.replace("\ufeff", "").split()))


@functools.lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """`review/profileName` gives review, profile, name. A remark in brackets at the end is dropped."""
    plain = _REMARK.sub("", label(unicodedata.normalize("NFKC", name)))
    return tuple(re.findall(r"[^\W_]+", _WORD_START.sub(" ", plain).casefold()))


def key(name: str) -> str:
    """What stays of a name when letter case, spaces and punctuation are ignored."""
    return "".join(words(name)) or name


def last_part(name: str) -> str:
    """`ratings.service` and `review/service` give service."""
    return re.split(r"[./]", name)[-1]


def find(name: str, among: Sequence[str]) -> list[int]:
    """The positions of the names that match most closely: exactly, in any case, by `key`, or by their last part."""
    for form in (label, lambda one: label(one).casefold(), key):
        if found := [at for at, other in enumerate(among) if form(other) == form(name)]:
            return found
    wanted = {key(name), key(last_part(name))}
    return [at for at, other in enumerate(among) if key(other) in wanted or key(last_part(other)) == key(name)]


@functools.lru_cache(4096)
def rank(role: str, name: str) -> int | None:
    """How surely a name has this role: 0 is surest, and None is not at all.

    The roles are user, item, overall, time, title, and for a long layout criterion and rating.
    """
    ranks = [_rank(role, words(form)) for form in (name, re.sub(r"(?i)^reviews?[./_ ]", "", name))]
    if role in ("user", "item", "overall") and key(last_part(name)) in (role, f"{role}id"):
        ranks.append(1)
    return min((one for one in ranks if one is not None), default=None)


def _rank(role: str, parts: tuple[str, ...]) -> int | None:
    doubled = len(parts) > 1 and parts[1].startswith(parts[0]) and len(parts[0]) > 2  # as in beer/beerId
    name = "".join(parts[doubled:])
    noun = next((name.removesuffix(end) for end in _ID_WORDS if name.endswith(end)), None)
    match role:
        case "user" | "item":
            tiers = [
                noun in (role, role[0]) and name != "ino",
                name == role,
                noun in _NOUNS[role] or (role == "item" and name in _ITEM_CODES),
                noun in _NOUNS_WITH_ID[role] and name.endswith("id"),
                name == f"{role}name",
                name in _NOUNS[role] - {"author"},
                name in _NOUNS[role] or name.removesuffix("name").removesuffix("title") in _NOUNS[role],
                role == "item" and name == "title",
            ]
        case "overall":
            tiers = [
                name == "overall",
                name.removeprefix("overall") in _SCORES and name.startswith("overall"),
                "overall" in parts,
                name in _SCORES,
                re.sub("^(user|reviewer|total|general|global|final)", "", name) in _SCORES,
                name in ("total", "general"),
            ]
        case "time":
            dated = not _TIME_WORDS.isdisjoint(parts) and _OTHER_DATES.isdisjoint(parts)
            tiers = [
                dated and not {"updated", "modified"}.isdisjoint(parts),
                name in ("timestamp", "datetime", "ts", "unixreviewtime", "unixtime"),
                name in ("date", "reviewdate")
                or (dated and parts[-1] in ("at", "on"))
                or name in _TIME_WORDS - {"time"},
                name == "time" or (dated and len(_TIME_WORDS.intersection(parts)) > 1),
                dated and not {"date", "timestamp", "datetime"}.isdisjoint(parts),
            ]
        case "criterion":
            tiers = [name.removesuffix("name").removesuffix("id") in _LABELS]
        case "rating":
            tiers = [name in _SCORES or name == "value", bool(parts) and parts[-1] in (*_SCORES, "value")]
        case _:
            tiers = [name == "title", name in _TITLES, name.endswith(tuple(_TITLES))]
    return tiers.index(True) if any(tiers) else None


def surest(role: str, names: Sequence[str], among: Sequence[int]) -> list[int]:
    """The positions that most surely have this role: none, one, or a tie."""
    ranks = {at: found for at in among if (found := rank(role, names[at])) is not None}
    return [at for at in ranks if ranks[at] == min(ranks.values())]


def is_code(name: str) -> bool:
    """Whether whole numbers under this name stand for things, such as breweries, and measure nothing."""
    return not_a_rating(name) in ("an id", "a category") or not _CODED.isdisjoint(words(name)[-1:])


def sums_up_ratings(name: str) -> bool:
    """Whether the name is that of an item's mean rating, count of reviews, or the like."""
    parts = set(words(name))
    return not _SUMMARIES.isdisjoint(parts) or (parts != {"stars"} and parts <= _STATISTICS)


def says_rating(name: str) -> bool:
    return not set(_SCORES).isdisjoint(words(name))


def may_count(name: str) -> bool:
    """Whether the name is that of readers' votes on a review, though it could also be a criterion's."""
    return not _set("helpful useful funny cool thumbs views photos comments replies").isdisjoint(words(name))


def not_a_rating(name: str) -> str | None:
    """What a column is, if its name shows that it holds no ratings."""
    parts = words(name)
    if not parts:
        return "no name"
    if parts[0] in ("is", "has") and len(parts) > 1:
        return "a flag"
    if parts[0] == "n" and len(parts) > 1:
        return "a count"
    return next((kind for kind, marks in _NOT_RATINGS.items() if parts[0] in marks or parts[-1] in marks), None)
