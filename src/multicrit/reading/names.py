"""What the name of a column says about its role."""

import functools
import re
import unicodedata
from collections.abc import Sequence

_RECBOLE_TYPE = re.compile(r":(token|float)(_seq)?$")
_REMARK = re.compile(r"(?<=\w)(?:\s*[(\[].*[)\]]|[ _]out[ _]of[ _]\d+)$", re.IGNORECASE)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_NOUNS = {
    "user": _set(
        "user reviewer customer guest member author rater student visitor client person respondent participant "
        "consumer viewer patient traveler traveller profile buyer shopper diner reader player passenger critic judge "
        "employee"
    ),
    "item": _set(
        "item hotel product movie film place restaurant business beer book wine game course listing venue article "
        "album song track show anime doctor professor teacher company airline recipe coffee firm employer"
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
_PLAIN_SCORES = _set("rating score stars")
_TIME_WORDS = _set("date time timestamp datetime ts created updated modified posted published submitted reviewed rated")
_OTHER_DATES = _set("birth birthday dob join joined signup registered registration member since release released")
_WHOLE = _set("user reviewer customer guest my your given total general global final main")
_FILLERS = _set("of the fk pk dim")
_LABELS = _set("criterion criteria aspect attribute dimension facet")
_TITLES = _set("title name label")

_CODED = _set(
    "brand chain company brewery brewer maker manufacturer publisher author artist director owner host seller vendor "
    "store city town district area state county postal plz place genre style cuisine department key no"
)
_SUMMARIES = _set(
    "rating ratings score scores review reviews reviewers vote votes likes popularity rank ranking overall liked "
    "recommend recommended positive negative satisfaction"
)
_STATISTICS = _set("avg average mean median count n num number total stars")

BARE_NOUN = 4  # the ranks of user and item from here on are names without "id"

# What a name says that a column is, by the log odds that it holds ratings all the same.
_NOT_RATINGS = {
    "an id": (-6, _set("id ids uuid guid idx index unnamed zip zipcode postcode isbn asin sku")),
    "a count": (
        -6,
        _set(
            "count counts num number nr qty quantity vote votes likes dislikes upvotes downvotes nights visits reviews "
            "adults children guests party"
        ),
    ),
    "a date": (-6, _set("date timestamp datetime year month day weekday hour")),
    "a category": (-4, _set("type kind category class group segment status country region language")),
    "a code": (-6, _set("code")),
    "not a rating": (
        -6,
        _set("age gender sex lat latitude lon lng longitude abv avg average mean version sentiment polarity"),
    ),
    "a response to the review": (
        -3,
        _set("helpful helpfulness useful funny cool thumbs views photos comments replies"),
    ),
    "a circumstance": (
        -3,
        _set(
            "season companion transport weather daytime daytype weekend occasion purpose goal mood emotion device "
            "channel platform source method mode floor context ctx"
        ),
    ),
    "a measurement": (
        -3,
        _set(
            "size weight length height width distance duration minutes hours days delay temperature kg km cm pack "
            "playtime amount paid spent spend tip"
        ),
    ),
}
_ASPECTS = _set(
    "service services staff food drink drinks beverages value price money quality location room rooms cleanliness "
    "clean comfort sleep breakfast facilities amenities wifi spa pool parking checkin business noise ambience ambiance "
    "atmosphere decor aroma appearance look taste palate feel flavor flavour smell body acidity story plot acting "
    "direction directing visuals music sound graphics gameplay animation character characters enjoyment seat legroom "
    "crew entertainment communication accuracy delivery shipping packaging support ease usability design performance "
    "reliability durability features battery screen camera fit speed safety culture management benefits balance "
    "clarity difficulty friendliness punctuality effectiveness satisfaction criterion criteria crit aspect"
)


def label(name: str) -> str:
    """A header cell as a name to show, without stray spaces or RecBole's type."""
    return _RECBOLE_TYPE.sub("", " ".join(name.replace("\ufeff", "").split()))


@functools.lru_cache(4096)
def words(name: str) -> tuple[str, ...]:
    """`review/profileName` gives review, profile, name. A remark at the end, such as (1-5), is dropped."""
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
    parts = tuple(word for word in words(name) if word not in _FILLERS) or words(name)
    found = [_rank(role, form) for form in (parts, parts[parts[:1] in (("review",), ("reviews",)) :])]
    if len(parts) == 2 and role != "title":  # id_user, rating_overall
        found.append(_rank(role, parts[::-1]))
    if role in ("user", "item", "overall") and last_part(name) != name:
        found.append(1 if key(last_part(name)) in (role, f"{role}id") else None)
    if role in ("user", "item") and len(parts) > 2 and parts[-1] == "id" and _rank(role, parts[-2:]) is not None:
        found.append(BARE_NOUN + 2)  # any prefix, as in crm_user_id
    return min((one for one in found if one is not None), default=None)


def ranks(role: str, header: Sequence[str]) -> list[int | None]:
    """The rank of each name, which may also be without a first word that most of them share, as in tbl_user."""
    firsts = [words(name)[0] for name in header if len(words(name)) > 1]
    prefix = max(firsts, key=firsts.count, default="")
    shared = firsts.count(prefix) >= max(3, len(header) / 2)
    bare = (" ".join(words(name)[1:]) if shared and words(name)[:1] == (prefix,) else name for name in header)
    return [
        rank(role, short) if rank(role, name) is None else rank(role, name)
        for name, short in zip(header, bare, strict=True)
    ]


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
                name in _SCORES or name == "ratingvalue",
                name in (whole + score for whole in _WHOLE for score in _SCORES),
                len(parts) == 2 and parts[0] in _NOUNS["item"] - _ASPECTS and parts[1] in _SCORES,
                name in ("total", "general", "numstars", "numberstars")
                or (not _PLAIN_SCORES.isdisjoint(parts) and all(map(_says_no_aspect, parts))),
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
                name in ("reviewyear", "reviewmonth", "reviewday", "when"),
            ]
        case "criterion":
            tiers = [name.removesuffix("name").removesuffix("id") in _LABELS]
        case "rating":
            tiers = [name in _SCORES or name == "value", bool(parts) and parts[-1] in (*_SCORES, "value")]
        case _:
            tiers = [name == "title", name in _TITLES, name.endswith(tuple(_TITLES))]
    return tiers.index(True) if any(tiers) else None


def _says_no_aspect(word: str) -> bool:
    """As in ratingScore and review_scores_rating."""
    return word in _PLAIN_SCORES or word in ("review", "scores")


def surest(role: str, names: Sequence[str], among: Sequence[int]) -> list[int]:
    """The positions that most surely have this role: none, one, or a tie."""
    found = ranks(role, names)
    best = min((one for at in among if (one := found[at]) is not None), default=-1)
    return [at for at in among if found[at] == best]


def is_code(name: str) -> bool:
    """Whether whole numbers under this name stand for things, such as breweries, and measure nothing."""
    return not_a_rating(name) in ("an id", "a category", "a code") or not _CODED.isdisjoint(words(name)[-1:])


def sums_up_ratings(name: str) -> bool:
    """Whether the name is that of an item's mean rating, count of reviews, or the like."""
    parts = set(words(name))
    return not _SUMMARIES.isdisjoint(parts) or (parts != {"stars"} and parts <= _STATISTICS)


def says_rating(name: str) -> bool:
    return not set(_SCORES).isdisjoint(words(name))


def rating_odds(name: str) -> tuple[int, str]:
    """The log odds that a column of this name holds ratings, and if they are against it, what it is."""
    parts = words(last_part(name)) or words(name)
    if not parts:
        return -6, "no name"
    if parts[0] in ("is", "has", "n") and len(parts) > 1:
        return -6, "a count" if parts[0] == "n" else "a flag"
    # The last word says most: code_quality is a quality, and room_size may be a rating of rooms.
    telling = parts[-1:] if parts[-1] in _ASPECTS and parts[0] not in _STATISTICS else (parts[-1], parts[0])
    for word in telling:
        for kind, (odds, marks) in _NOT_RATINGS.items():
            if word in marks and (odds < -4 or not says_rating(name)):
                return odds + 2 * (odds == -3 and not _ASPECTS.isdisjoint(parts)), kind
    numbered = re.fullmatch(r"(c|q|r|rating|score|crit|criterion|criteria|aspect)\d+", "".join(parts))
    return 4 if says_rating(name) else 3 * bool(numbered or not _ASPECTS.isdisjoint((*parts, "".join(parts)))), ""


def not_a_rating(name: str) -> str | None:
    """What a column is, if its name speaks against ratings."""
    return rating_odds(name)[1] or None
