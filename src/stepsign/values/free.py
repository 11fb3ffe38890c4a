"""Whether a text says that goods are free of charge."""

import re

from .conventions import fold
from .currencies import CURRENCY_IN_TEXT

_CLAUSE = re.compile(r"(?:[^\n\t.,;!?|。、]|(?<=[0-9])[.,](?=[0-9]))+")
# "Free" has many meanings, so it counts only where it stands as a price would.
_FREE = re.compile(
    r"\b(?:free[ -]of[ -](?:charge|cost)|(?:no|without) (?:charge|cost)|free samples?"
    r"|complimentary|gratis|(?-i:FOC)|kosten(?:los|frei)(?:e[mnrs]?)?|unentgeltlich(?:e[mnrs]?)?"
    r"|ohne berechnung)\b"
    r"|(?:^|[:(=]|\s-|\b(?:is|are|for)\b) ?free ?(?:$|[()])"
    r"|免[費费]|[贈赠][品送]|附[贈赠]|[無无][償偿]|不收[費费]|不[計计][價价]",
    re.I,
)
# A denial, a condition, or something else that is free.
_NOT_THE_GOODS = re.compile(
    r"\b(?:not|never|no longer|nicht|keine?|buy \w+ get|duty|toll|tax|customs|calls?|hotline"
    r"|returns?|cancel\w*|estimates?|ship\w*|deliver\w*|freight|postage|carriage)\b|n't"
    r"|versand|liefer(?:ung|n)|fracht|porto|zoll(?:frei|abw)|rück(?:gabe|send)|stornier|anruf"
    r"|(?:[不非無无]|[不沒没][是有含]|不提供)(?:免[費费]|[贈赠])|[運运][費费送]|[配寄]送|送[貨货到]"
    r"|[郵邮][寄費费]|退[換换貨货]|免[費费](?:[報报估詢询][價价]|[諮咨][詢询]|[專专熱热][線线]"
    r"|[電电][話话]|客服|[註注][冊册])",
    re.I,
)
_PRICE = re.compile(
    rf"[1-9][0-9.,]{{0,20}} ?(?:{CURRENCY_IN_TEXT})|(?:{CURRENCY_IN_TEXT}) ?[0.,]{{0,20}}[1-9]",
    re.I,
)
_WORTH = re.compile(r"\b(?:worth|value|wert|statt)\b|[價价]值|[原市][價价]", re.I)


def says_free(text: str) -> bool:
    """True of "free of charge", 贈品 and kostenlos, but not of "free shipping" or "duty free".

    Beside a price for the goods, what is free is something else, such as cutting.
    """
    clauses = (" ".join(clause.split()) for clause in _CLAUSE.findall(fold(text)))
    of_goods = [clause for clause in clauses if not _NOT_THE_GOODS.search(clause)]
    priced = (_PRICE.search(clause) and not _WORTH.search(clause) for clause in of_goods)
    return any(map(_FREE.search, of_goods)) and not any(priced)
