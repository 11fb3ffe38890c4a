"""The closed table of units."""

from fractions import Fraction
from typing import NamedTuple

from stepsign.i18n.joining import either
from stepsign.i18n.text import Text

from .conventions import Conventions, ValueProblem, ambiguous, any_of


class Unit(NamedTuple):
    kind: str  # Units of one kind convert into each other.
    size: str
    english: str
    german: str
    chinese: str
    codes: str  # UN/ECE Recommendations 20 and 21


# An underscore in a name may be typed as a space.
_PLAIN = {
    "piece": Unit("piece", "1", "pieces pc pcs ea each unit units", "stück stueck stk stck st.",
                  "个 個 件 只 隻 支 台 臺 根 颗 顆 块 塊 条 條 把 瓶 本", "H87 C62 PCE"),
    "dozen": Unit("piece", "12", "dozens doz dz", "dutzend dtz dtzd", "打", "DZN"),
    "box": Unit("box", "1", "boxes carton cartons ctn", "karton kartons kiste kisten schachtel "
                "schachteln", "箱 盒", "XBX BX XCT"),
    "pack": Unit("pack", "1", "packs package packages packet packets pkg", "packung packungen "
                 "paket pakete pck", "包", "XPK PK XPA"),
    "sheet": Unit("sheet", "1", "sheets", "blatt blätter bogen bögen tafel tafeln platte platten",
                  "张 張 片", "XST"),
    "set": Unit("set", "1", "sets", "satz sätze", "套 组 組", "SET"),
    "pair": Unit("pair", "1", "pairs", "paar paare", "双 雙 对 對 副", "PR"),
    "roll": Unit("roll", "1", "rolls", "rolle rollen", "卷 捲", "XRO"),
    "bag": Unit("bag", "1", "bags sacks", "sack säcke beutel", "袋", "XBG"),
    "drum": Unit("drum", "1", "drums", "fass fässer", "桶", "XDR"),
    "g": Unit("mass", "0.001", "gram grams", "gramm", "克 公克", "GRM"),
    "kg": Unit("mass", "1", "kgs kilo kilos kilogram kilograms", "kilogramm", "公斤 千克", "KGM"),
    "t": Unit("mass", "1000", "mt tonne tonnes metric_ton metric_tons", "tonnen",
              "吨 噸 公吨 公噸", "TNE"),
    "lb": Unit("mass", "0.45359237", "lbs pound pounds", "", "磅", "LBR"),
    "short_ton": Unit("mass", "907.18474", "short_tons", "", "短吨 短噸", "STN"),
    "long_ton": Unit("mass", "1016.0469088", "long_tons", "", "长吨 長噸", "LTN"),
    "shijin": Unit("mass", "0.5", "", "", "市斤", ""),
    "taijin": Unit("mass", "0.6", "", "", "台斤 臺斤", ""),
    "mm": Unit("length", "0.001", "millimeter millimeters millimetre millimetres", "",
               "毫米 公釐 公厘", "MMT"),
    "cm": Unit("length", "0.01", "centimeter centimeters centimetre centimetres", "zentimeter",
               "厘米 釐米 公分", "CMT"),
    "m": Unit("length", "1", "meter meters metre metres", "lfm", "米 公尺", "MTR"),
    "ft": Unit("length", "0.3048", "foot feet", "", "英尺 呎", "FOT"),
    "inch": Unit("length", "0.0254", "inches", "zoll", "英寸 英吋 吋", "INH"),
    "m2": Unit("area", "1", "m² sqm square_meter square_meters square_metre square_metres",
               "qm quadratmeter", "平方米 平方公尺 平米", "MTK"),
    "mL": Unit("volume", "0.001", "milliliter milliliters millilitre millilitres", "",
               "毫升", "MLT"),
    "L": Unit("volume", "1", "liter liters litre litres", "", "升 公升", "LTR"),
    "m3": Unit("volume", "1000", "m³ cbm cubic_meter cubic_meters cubic_metre cubic_metres",
               "kubikmeter", "立方米 立方公尺", "MTQ"),
    "hour": Unit("time", "1", "hours h hr hrs", "stunde stunden std", "小时 小時 工时 工時", "HUR"),
}  # fmt: skip

# Their names are everyday words too, so a number before one is not always a quantity.
_OF_THE_TRADE = {
    "minute": ("minutes min mins", "minuten", "分钟 分鐘", "MIN"),
    "day": ("days daily", "tag tage tagen tg täglich", "天 日", "DAY"),
    "week": ("weeks wk wks weekly", "woche wochen wo wöchentlich",
             "周 週 星期 个星期 個星期", "WEE"),
    "month": ("months mo mos mth mths monthly", "monat monate monaten mtl monatlich",
              "月 个月 個月", "MON"),
    "quarter": ("quarters qtr quarterly", "quartal quartale", "季 季度", "QAN"),
    "year": ("years yr yrs annum yearly annually", "jahr jahre jahren jährlich", "年", "ANN"),
    "person_day": ("person_days person-day person-days man_day man_days man-day man-days",
                   "personentag personentage manntag manntage tagewerk", "人天 人日 工日", "E49"),
    "person": ("persons people pax", "personen", "人 位 名", "IE"),
    "lot": ("lots batch batches", "los lose posten partie partien charge chargen", "批 批次",
            "LO XLT"),
    "lump_sum": ("lump_sums lump-sum lumpsum l.s flat_rate", "pauschale pauschalen pauschal psch "
                 "pausch", "式", "LS"),
    "job": ("jobs item items", "auftrag aufträge leistung leistungen", "项 項", "E51"),
    "service": ("services time times visit visits session sessions", "mal einsatz einsätze",
                "次 场 場", "E48 ACT"),
    "trip": ("trips", "fahrt fahrten", "趟 车次 車次", "E54"),
    # The lists have no code for a licence, and C62 is theirs for "one".
    "licence": ("licences license licenses lic seat seats user users", "lizenz lizenzen liz "
                "nutzer benutzer", "授权 授權 许可 許可 许可证 許可證 个授权 個授權", "C62"),
    "copy": ("copies", "exemplar exemplare expl", "份 册 冊", "C62"),
    "page": ("pages", "seite seiten", "页 頁", "ZP"),
    "pallet": ("pallets plt plts pal", "palette paletten", "栈板 棧板 托盘 托盤 托 板", "XPX"),
    "ream": ("reams", "ries", "令", "RM"),
    "bottle": ("bottles btl btls", "flasche flaschen fl", "瓶 瓶装 瓶裝", "XBO"),
    "can": ("cans tin tins", "dose dosen", "罐 听 聽", "XCX XCA XTN"),
    "canister": ("canisters jerrycan jerrycans", "kanister", "壶 壺", "XCI"),
    "case": ("cases cs crate crates", "kasten kästen", "整箱 板条箱 板條箱", "XCS XCR"),
    "bucket": ("buckets pail pails", "eimer", "提桶", "XBJ XPL"),
    "tube": ("tubes", "tuben", "管", "XTU"),
    "bundle": ("bundles bdl", "bund bunde bündel", "捆 綑 束 扎 紮", "XBE"),
    "coil": ("coils", "", "钢卷 鋼捲 鋼卷", "XCL"),
    "reel": ("reels spool spools", "spule spulen trommel trommeln", "盘 盤 轴 軸", "XRL"),
    "bar": ("bars rod rods", "stange stangen stab stäbe", "棒", "XBR XRD"),
    "kit": ("kits", "bausatz bausätze", "套件", "KT XKI"),
}  # fmt: skip

UNITS = _PLAIN | {name: Unit(name, "1", *names) for name, names in _OF_THE_TRADE.items()}

_TONS = {"metric": "t", "short": "short_ton", "long": "long_ton"}
_JINS = {500: "shijin", 600: "taijin"}


def _spellings(name: str) -> set[str]:
    unit = UNITS[name]
    aliases = f"{name} {unit.english} {unit.german} {unit.chinese} {unit.codes}".lower().split()
    return {*aliases, *(alias.replace("_", " ") for alias in aliases)}


_PLAIN_MEANINGS = {spelling: [name] for name in _PLAIN for spelling in _spellings(name)} | {
    "ton": [*_TONS.values()],
    "tons": [*_TONS.values()],
    "斤": [*_JINS.values()],
    "jin": [*_JINS.values()],
}
_MEANINGS = {spelling: [name] for name in _OF_THE_TRADE for spelling in _spellings(name)}
_MEANINGS |= _PLAIN_MEANINGS  # 瓶 and C62 are pieces

UNIT = any_of(_MEANINGS)
PLAIN_UNIT = any_of(_PLAIN_MEANINGS)


def may_mean(name: str, unit: str) -> bool:
    return unit in unit_meanings(name) or _listed(name) in _spellings(unit)


def unit_meanings(name: str) -> list[str]:
    return _MEANINGS.get(_listed(name), [])


def check_unit(name: str) -> Unit:
    if name not in UNITS:
        raise _unknown(name)
    return UNITS[name]


def read_unit(name: str, conventions: Conventions) -> str:
    units = unit_meanings(name)
    if not units:
        raise _unknown(name)
    if len(units) == 1:
        return units[0]
    if "t" in units:
        if conventions.ton:
            return _TONS[conventions.ton]
        choice = either(["t (1000 kg), short_ton (907 kg)", "long_ton (1016 kg)"])
    else:
        if conventions.jin:
            return _JINS[conventions.jin]
        choice = either(["市斤 (shijin, 500 g)", "台斤 (taijin, 600 g)"])
    fix = Text("Write one of these, or set {setting}.", setting="ton" if "t" in units else "jin")
    raise ambiguous(name, choice, fix)


def group_mark(name: str, unit: str) -> str:
    """The thousands mark in this name's language, for things not counted in thousandths."""
    entry = UNITS[unit]
    if entry.kind != unit:
        return ""
    name = _listed(name)
    if name in entry.german.split():
        return "."
    return "," if name in (unit, *entry.english.split()) else ""


def factor(source: str, target: str) -> Fraction | None:
    """How many `target` make one `source`, if they are of one kind."""
    old, new = check_unit(source), check_unit(target)
    return Fraction(old.size) / Fraction(new.size) if old.kind == new.kind else None


def _listed(name: str) -> str:
    """Any name may end in a dot. St. must, or 1st would be a piece."""
    name = name.lower()
    return name if name in _MEANINGS else name.removesuffix(".")


def _unknown(name: str) -> ValueProblem:
    fix = Text("{name!r} is not a unit. Use one of: {units}.", name=name, units=list(UNITS))
    return ValueProblem("invalid", fix)
