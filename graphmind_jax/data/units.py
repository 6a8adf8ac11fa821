"""The words after a number in a gold answer: a unit to drop, or part of the value."""

import re

from graphmind_jax.data.rows import Row

_WORDS_AFTER = re.compile(r"(?<=[\d½¼¾%°$€£¥₹)])([ -]?)([A-Za-z/]+(?: [A-Za-z/]+)?)\.?$")
_CURRENCY_CODE = re.compile(r"^[A-Z][A-Za-z]{0,2}[.$]? ?(?=-?\d)")  # Rs. 2, USD 2, R$2
_CHANGES_VALUE = re.compile(
    r"(?:ten|hundred|thousand|\w+illion|milliard|myriad|lakh|lac|crore|dozen|score|gross|grand"
    r"|third|quarter|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|\w+teen|\w+tie)th"
    r"|(?:hundred|thousand|\w+illion)th)s?|half|halves|k|mn|bn|tn|mil|mio|mrd"
    r"|(?:two|three|four|five|sixe|seven|eight|nine)s|squared|cubed|factorial|doubled|tripled|halved|recurring|repeating"
    r"|below|under|minus|negative|loss|debt|deficit|owed|overdrawn|bce?|or|plus|permille"
)
# Units and counted nouns that do not end in s.
_UNIT = re.compile(
    r"[kcmn]?[mglw]|mi|ft|in|yd|lb|oz|gal|s|sec|min|h|hr|yr|mph|kph|kmh|rpm|[kmgt]b|k?hz|kwh|k?cal"
    r"|sq|deg|percent|cent|dollar|euro|yen|yuan|pence|second|minute|hour|day|week|month|year|degree"
    r"|(?:kilo|centi|milli)?(?:meter|metre|gram|liter|litre)|inch|foot|feet|yard|mile|pound|ounce"
    r"|people|children|men|women|teeth|mice|geese|fish|sheep|deer|dice|each|\w+/\w+|\w+[^isu]s"
)


def changing_word(row: Row, text: str) -> str | None:
    """A word that may scale the number or turn its sign, as in `3 lakh` and `5 below zero`."""
    text = re.sub(r"° ?[CF]\b", "°", _CURRENCY_CODE.sub("$", text))
    found = _WORDS_AFTER.search(text)
    if not found or not re.fullmatch(r"\W*\d[\W\d]*", text[: found.start()]):
        return None
    words = found[2].lower().split()
    if "how many " + " ".join(words) in row.question.lower():  # They are what is counted.
        return None
    if words[0] in ("m", "b") and re.match(r"-?[$€£¥₹]", text):  # Money is not in metres.
        return words[0]
    return next(filter(_CHANGES_VALUE.fullmatch, words), None)


def ends_in_unit(row: Row, text: str) -> bool:
    """Whether any words after the number are known as a unit, or from the question."""
    found = _WORDS_AFTER.search(text)
    if not found or not found[2].islower():  # Capitals there are a currency, or °C.
        return True
    asked = {word.removesuffix("s") for word in re.findall("[a-z]{3,}", row.question.lower())}
    return any(_UNIT.fullmatch(word) or word in asked for word in found[2].split())
