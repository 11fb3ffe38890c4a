"""The terms that a few words of English, German or Chinese state, as they are written."""

import re
from typing import NamedTuple

_NUMBER = r"(?<![0-9.,])[0-9]{1,12}(?:[.,'][0-9]{1,6}){0,4}(?:[萬万][0-9,]{0,5}(?<!,)千?)?"
_CURRENCY = (
    r"(?:(?:NT|US|HK)?\$|[€£¥]|美元|美金|[歐欧日港]元|新?[台臺][幣币]|人民[幣币]|[元円]|(?<![a-z])"
    r"(?:euros?|eur|usd|twd|ntd|cny|rmb|gbp|chf|jpy|hkd|sgd|aud|cad|sek|dkk|nok|pln|czk)(?![a-z]))"
)
_UNIT = r"[^\W\d_]{1,12}"
_GAP = r"[\s:=()\[\]]{0,6}"
_TAX = (
    r"(?:(?<![a-z])(?:vat|gst|(?:sales )?tax(?:es)?|mwst|ust|(?:mehrwert|umsatz)?steuer)(?![a-z])"
    r"\.?|(?:增值|營業|营业)?[稅税])"
)
_PERCENT = r"(?<![0-9.,])(?P<number>[0-9]{1,2}(?:[.,][0-9]{1,3})?)(?![0-9])"
_RATED = r"(?:[0-9.,]{1,5} ?% ?)?"
_FREIGHT = (
    r"(?:\b(?:freight|shipping|delivery|carriage|postage|transport)"
    r"(?: (?:and|&) handling)?(?: (?:costs?|charges?|fees?))?\b"
    r"|\b(?:(?:fracht|versand|liefer|transport)(?:kosten)?(?:pauschale)?|porto|lieferung)\b"
    r"|(?:[運运][送輸输雜杂]?|配送|物流|[郵邮]|快[遞递])[費费]用?)"
)
_MINIMUM = (
    r"(?:\bmoq|\bmin(?:imum|\.)?[ _](?:order(?: quantity| qty)?|quantity|qty|purchase)|\bminimum"
    r"|\bmindest(?:bestell|abnahme)?menge|\bmindest(?:abnahme|bestellung)"
    r"|最[低小少]起?(?:[訂订採采][購购貨货]?|[購购][買买])[數数]?量?|起[訂订]量?)"
)
_VALID = (
    r"(?:\bvalid(?:ity)?|\bexpir(?:es|y|ed|ation)(?: date)?|\bgood (?:until|through)"
    r"|gültig(?:keit)?|\bgilt|\bgelten|\bbindefrist|\b(?:preis|angebots)bindung"
    r"|\b(?:firm|fixed|held|binding|open) (?:until|through)|\b(?:gebunden|befristet|bindend) bis"
    r"|保[價价]|有效(?:期[限間间]?|日期)?|截止日期?)"
)
_DATE = (
    r"(?:民[國国] ?)?[0-9]{3,4} ?年 ?[0-9]{1,2} ?月 ?[0-9]{1,2} ?日?"
    r"|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}"
    r"|[0-9]{1,2}(?:\.|st|nd|rd|th)? [a-zä]{3,9}\.?,? [0-9]{4}"
    r"|[a-z]{3,9}\.? [0-9]{1,2}(?:st|nd|rd|th)?,? [0-9]{4}"
)
_LINK = (
    r"(?:[\s:=()\[\],]|is|of|at|flat|rate|extra|net|netto|beträgt|betragen|pauschal|von"
    r"|另[計计加收]|[為为共計计約约需]|每[趟車车次批單单]|[未含][稅税]){0,10}"
)
_SUM = (
    rf"(?:每(?P<each>{_UNIT}?) ?)?(?:(?P<currency>{_CURRENCY}){_GAP})?"
    rf"(?:/(?P<heading>{_UNIT}){_GAP})?(?P<number>{_NUMBER})(?![0-9]|[.,/-][0-9])(?:[.,]-)?"
    rf"(?: ?(?P<sign>{_CURRENCY}))?(?: ?(?:/|per |pro |je )(?P<unit>{_UNIT}))?"
)
_NO_SUM = (
    r"(?! ?(?:%|(?:to |bis )[0-9]|(?:working|business|days?|weeks?|hours?|h|kg|\w*tagen?|wochen?)\b"
    r"|[天日年週周折]))"
)
_FOR_FREIGHT = rf" ?(?:for |für |的|flat |pauschal )?{_FREIGHT}"
_SOME_MONEY = rf"(?:{_CURRENCY} ?{_NUMBER}|{_NUMBER}(?:[.,]-)? ?{_CURRENCY})"
_YES_OR_NO = r"(?P<no>[\s:?]{1,3}(?:否|(?:no|n|nein|false|0)(?=;|$)))?"
# The percentage stands next to the word: that of a deposit or a cash discount is no tax rate.
_PERCENTAGES = (
    rf"{_TAX}(?:[率金額额]| ?rate|-?satz| included| extra|外加|另[計计]){{0,3}}{_LINK}{_PERCENT} ?%"
    r"(?! ?(?:skonto|rabatt|discount|deposit|anzahlung|[訂定]金))",
    rf"{_PERCENT} ?% *(?:[之的]|ges\w*\.? )?{_TAX}",
)


def _any(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern, re.I) for pattern in patterns]


_FIGURES = {
    "freight": _any(
        rf"{_FREIGHT}{_LINK}{_SUM}{_NO_SUM}",
        rf"(?:\bplus|\bzzgl\.?|\bzuzüglich|\+|加收?|另收) ?{_SUM}{_FOR_FREIGHT}",
        # With no "plus", the sum may be the price of the goods, before words about freight.
        rf"(?:^|\b(?:and|und|sowie) |[.,;。] |[,;。](?![0-9])|另[加付]|外加)(?={_SOME_MONEY})"
        rf"{_SUM}{_FOR_FREIGHT}(?= ?(?:$|[.,;。]|extra|per |pro ))",
    ),
    "tax_rate": _any(
        *_PERCENTAGES,
        rf"{_TAX}(?:(?:率|[ _]?rate|-?satz)(?:{_GAP}%)?|{_GAP}%){_GAP}{_PERCENT}(?![.,][0-9])",
    ),
    "min_quantity": _any(
        rf"{_MINIMUM}{_LINK}(?:(?P<heading>{_UNIT})\) )?(?P<number>{_NUMBER})"
        rf"(?![0-9]|[.,][0-9]| ?(?:%|{_CURRENCY}))(?: ?(?P<unit>{_UNIT}))?",
        rf"(?P<number>{_NUMBER}) ?(?!{_CURRENCY})(?P<unit>[^\W\d_]{{1,3}}) ?起[訂订售批購购](?!量)",
    ),
    "valid_until": _any(
        rf"{_VALID}[^0-9;。]{{0,20}}?(?:(?:{_DATE}) ?(?:[-~至到]|to|until|bis) ?)?"
        rf"(?P<number>{_DATE})",
        rf"(?P<number>{_DATE}) ?(?:[以之]?前|止) ?有效",
    ),
    "valid_days": _any(
        rf"{_VALID}[^0-9;。]{{0,12}}(?P<number>[0-9]{{1,3}}) ?(?:days|tage|天|日)",
        r"(?P<number>[0-9]{1,3}) ?(?:tage gültig|[天日][內内]?有效)",
    ),
}
_STARTS_ONLY = re.compile(r"\b(?:from|since|ab|seit)\b|自", re.I)
_NONE_DUE = {
    "freight": re.compile(
        rf"\bfree {_FREIGHT}|{_FREIGHT}{_GAP}(?:is )?(?:free|included|inklusive|kostenlos|免|已含)"
        rf"|\bin[ck]l\w*\.? {_FREIGHT}|(?:versandkosten|fracht|porto)frei|frei haus"
        r"|kosten(?:lose|freie)\w? (?:versand|lieferung)|\bships? free"
        r"|(?<![不未])(?<![不未]包)[免含包](?:[稅税])?[運运郵邮]",
        re.I,
    ),
    "tax_rate": re.compile(rf"{_TAX}[ -](?:free|exempt)|steuerfrei|免[稅税]", re.I),
}
_FREIGHT_EXTRA = re.compile(
    rf"{_FREIGHT}{_GAP}(?:is |are |wird |werden )?(?:extra|not included|excluded|at cost"
    r"|(?:charged|billed) (?:separately|extra)|nach aufwand|gesondert|separat|nicht enthalten"
    r"|另[計计加收議议]|外加|自[付理]|到付)"
    rf"|\b(?:plus|zzgl|zuzüglich|ex[ck]l\w*)\.? (?:{_RATED}{_TAX} (?:and|und|&) )?{_FREIGHT}"
    r"|[不未]包?含[運运]|不包[郵邮]",
    re.I,
)
_FREE_ABOVE = re.compile(rf"(?:\b(?:ab|über|over|above|from)|[滿满]) ?{_SOME_MONEY}", re.I)
_NET = re.compile(
    rf"(?:[不未]包?含|未|另加|外加) ?{_RATED}{_TAX}|{_TAX}[金費费]? ?{_RATED}(?:外加|另[計计加]|前)"
    rf"|(?:\b(?:ex(?:[ck]l\w*)?|without|before|plus|zzgl|zuzüglich|ohne|not including)\b\.?|\+) ?"
    rf"(?:of |der )?(?:gesetzl\w*\.? )?{_RATED}{_TAX}"
    rf"|{_TAX} (?:is )?(?:not included|excluded|extra)"
    r"|\bnet(?:to(?:preise?)?)?\b(?![ -]?(?:weight|wt|gewicht|[0-9]+(?: days|[;.,]? |[;.]?$)))",
    re.I,
)
_GROSS = re.compile(
    rf"(?:含 ?{_RATED}{_TAX}|{_TAX}[ _](?:is )?(?:included|inclusive|enthalten|inklusive)"
    rf"|{_TAX}[內内]含|\b(?:in(?:c|[ck]l\w*)|with|enthalten)\b\.? (?:of |der )?"
    rf"(?:gesetzl\w*\.? )?{_RATED}{_TAX}"
    rf"|\b(?:gross|brutto(?:preise?)?)\b(?![ -]?(?:weight|wt|gewicht))){_YES_OR_NO}",
    re.I,
)
_MONEY = re.compile(rf"{_CURRENCY} ?[0-9]|[0-9萬万千-] ?{_CURRENCY}", re.I)
_THRESHOLD = re.compile(rf"{_FREIGHT}|{_MINIMUM}|mindestbestellwert|免[運运]|包[郵邮]", re.I)

NUMBERS = re.compile(_NUMBER)
FREIGHT = re.compile(rf"{_FREIGHT}:?", re.I)
LABEL = re.compile(rf"(?:{_FREIGHT}|{_MINIMUM}|{_VALID}|{_TAX})[^0-9]{{0,12}}", re.I)
TOTAL = re.compile(
    r"\b(?:(?:sub)?total|amount|\w*summe|gesamt\w*|\w*betrag)\b|[合總总小][計计]|[總总複][價价]"
    r"|[金總总稅税][額额]",
    re.I,
)


class Figure(NamedTuple):
    number: str  # or a date; for `tax_included` and `freight_extra`, "yes" or "no"
    currency: str = ""
    unit: str = ""


Figures = dict[str, list[Figure]]


def read(words: str) -> Figures:
    found: Figures = {}
    for term, patterns in _FIGURES.items():
        for match in (match for pattern in patterns for match in pattern.finditer(words)):
            if term != "valid_until" or _ends(match[0]):
                found.setdefault(term, []).append(_figure(match.groupdict()))
    for term, pattern in _NONE_DUE.items():
        if pattern.search(words):
            found.setdefault(term, []).append(Figure("0"))
    if "freight" not in found and _FREIGHT_EXTRA.search(words):
        found["freight_extra"] = [Figure("yes")]
    rest, nets = _NET.subn(" ", words)
    answers = ["no"] * nets + ["no" if match["no"] else "yes" for match in _GROSS.finditer(rest)]
    if answers:
        found["tax_included"] = [Figure(answer) for answer in answers]
    return found


def tax_rates(words: str) -> set[str]:
    """Those that have their % sign."""
    return {rate for pattern in _PERCENTAGES for rate in re.findall(pattern, words, re.I)}


def prices_goods(words: str) -> bool:
    """Whether the words hold a sum that is no freight, tax, total or threshold."""
    if _NONE_DUE["freight"].search(words):
        words = _FREE_ABOVE.sub(" ", words)
    if not (money := _MONEY.search(words)):
        return False
    before = words[: money.start()]
    for pattern in _FIGURES["freight"]:
        words = pattern.sub(" ", words)
    named = TOTAL.search(before) or _THRESHOLD.search(before) or LABEL.match(before)
    return not named and bool(_MONEY.search(words))


def _ends(validity: str) -> bool:
    """'Valid from' a single date gives no last day."""
    return not _STARTS_ONLY.search(validity) or len(re.findall(_DATE, validity, re.I)) > 1


def _figure(parts: dict[str, str | None]) -> Figure:
    unit = parts.get("unit") or parts.get("heading") or parts.get("each")
    currency = parts.get("currency") or parts.get("sign")
    return Figure(parts["number"] or "", currency or "", unit or "")
