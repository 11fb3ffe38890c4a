"""What a column's heading means."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError

from stepsign.values import Currency, Quantity, ValueProblem

MAX_TITLE_ROWS = 100

# An underscore stands for a space, or for none.
_NAMES = {
    "counter": "no nr sn s/n # 序号 序號 序 lfd_nr",
    "line": "line line_no line_number requisition_line 行 行号 行號 anforderungsposition",
    "item": "item item_name product product_name material article goods name 品名 品项 品項 "
    "项目 項目 名称 名稱 物料 物料名称 物料名稱 产品 產品 产品名称 產品名稱 商品 商品名称 "
    "商品名稱 货物名称 貨物名稱 材料名称 材料名稱 品名规格 品名規格 artikel bezeichnung "
    "artikelbezeichnung benennung produkt",
    "description": "description item_description 描述 说明 說明 beschreibung",
    "spec": "spec specs specification specifications model 规格 規格 型号 型號 spezifikation "
    "ausführung typ",
    "quantity": "quantity qty 数量 數量 请购数量 請購數量 采购数量 採購數量 需求数量 需求數量 "
    "menge anzahl stückzahl",
    "unit": "unit units uom unit_of_measure 单位 單位 计量单位 計量單位 einheit me mengeneinheit",
    "each": "each unit_weight weight_each pack_size 单重 單重 每件 每件重量 单位重量 單位重量 "
    "stückgewicht",
    "dimensions": "dimensions size 尺寸 abmessung abmessungen",
    "density": "density 密度 dichte",
    "vendor": "vendor vendor_name supplier supplier_name seller company 供应商 供應商 厂商 "
    "廠商 厂家 廠家 供应商名称 供應商名稱 厂商名称 廠商名稱 报价单位 報價單位 报价厂商 報價廠商 "
    "lieferant anbieter",
    "price": "price unit_price quote quoted_price 单价 單價 价格 價格 报价 報價 preis "
    "einzelpreis stückpreis e_preis ep nettopreis bruttopreis",
    "per": "per price_per price_unit 计价单位 計價單位 价格单位 價格單位 preiseinheit pe",
    "currency": "currency ccy 币种 幣種 币别 幣別 货币 貨幣 währung",
    "amount": "amount total line_total total_price total_amount subtotal 金额 金額 总价 總價 "
    "总金额 總金額 小计 小計 合计 合計 複價 betrag gesamt gesamtpreis g_preis gp summe",
    "tax_rate": "tax_rate vat_rate tax_% vat_% 税率 稅率 mwst ust mwst_satz steuersatz",
    "tax_included": "tax_included vat_included incl_tax 含税 含稅 是否含税 是否含稅 inkl_mwst",
    "freight": "freight shipping shipping_cost 运费 運費 fracht frachtkosten versand versandkosten",
    "min_quantity": "min_quantity min_qty minimum_quantity minimum_order "
    "minimum_order_quantity moq 起订量 起訂量 最小起订量 最小起訂量 最低订购量 最低訂購量 "
    "最小訂購量 mindestmenge mindestbestellmenge",
    "valid_until": "valid_until valid_to validity expiry expires 有效期 有效期至 有效期限 "
    "报价有效期 報價有效期 gültig_bis gültigkeit",
    "source": "source url 来源 來源 quelle",
    "excerpt": "excerpt 摘录 摘錄",
    "remark": "remark remarks note notes comment comments 备注 備註 bemerkung bemerkungen "
    "anmerkung hinweis",
    "position": "pos position item_no pos_nr 项次 項次",
    "part": "part_no part_number sku mpn item_code item_number artikelnummer artikel_nr "
    "art_nr 料号 料號 品号 品號",
    "discount": "discount rabatt nachlass 折扣 折让 折讓",
}
FIELDS = tuple(_NAMES)
NUMERIC = ("quantity", "each", "price", "amount", "tax_rate", "freight", "min_quantity")

_PATTERNS = {
    field: re.compile(
        "(?<![a-z])(?:{0})(?![a-z])|(?=[^ -~])(?:{0})".format(
            "|".join(sorted(names.split(), key=len, reverse=True)).replace("_", " ?")
        )
    )
    for field, names in _NAMES.items()
}
_NET = re.compile(
    r"不含 ?(?:[0-9]+ ?%)? ?(?:增值|營業)?[税稅]|未含?[税稅]"
    r"|\b(?:ex(?:cl\w*)?|without|before|plus|zzgl|zuzüglich|exkl|ohne)\.? "
    r"(?:ges\w*\.? )?(?:[0-9]+ ?% )?(?:tax|vat|mwst|ust)\b|\bnet(?:to)?\b|\bnetto(?=preis)"
    r"|[税稅]金?(?:另[计計]|外加)"
)
_GROSS = re.compile(
    r"含 ?(?:[0-9]+ ?%)? ?(?:增值|營業)?[税稅]|\b(?:gross|brutto|(?:tax|vat) included)\b"
    r"|\bbrutto(?=preis)"
    r"|\b(?:in(?:c|[ck]l\w*)|with)\.? (?:[0-9]+ ?% )?(?:tax|vat|mwst|ust)\b"
)
PER = re.compile(r"/|每|\b(?:per|pro|je)\b", re.I)
_CURRENCY = TypeAdapter[str](Currency)


@dataclass(frozen=True)
class Heading:
    field: str
    currency: str = ""
    unit: str = ""
    gross: bool | None = None  # whether it says that tax is included


def heading(text: str) -> Heading | None:
    return _heading(text) if len(text) <= 80 else None


def heading_as(field: str, text: str) -> Heading:
    """That of a column which the caller names, with any currency, unit or tax that it states."""
    words = unicodedata.normalize("NFKC", text).split()
    endings = [*re.findall(r"[(\[/].*", " ".join(words)), *words[1:][-1:]]
    stated = (heading(f"{_NAMES[field].split()[0]} {ending}") for ending in endings)
    found = heading(text) or next(filter(None, stated), Heading(field))
    return Heading(field, found.currency, found.unit, says_gross(text))


@lru_cache(1024)
def _heading(text: str) -> Heading | None:
    """A known name, in one language or two, with nothing else but a currency, a unit or tax."""
    text = re.sub(r"[\s_.,:*()\[\]【】-]+", " ", unicodedata.normalize("NFKC", text).casefold())
    text = re.sub(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff](?: |$))", "", text)  # 品 名
    gross = says_gross(text)
    untaxed = _GROSS.sub(" ", _NET.sub(" ", text))
    fits = []
    for field, pattern in _PATTERNS.items():
        rest, named = pattern.subn(" ", untaxed if field in ("price", "amount") else text)
        if named:
            fits.append((re.sub(r"\bin\b|%", " ", rest).strip(" /"), field))
    for rest, field in sorted(fits, key=lambda fit: len(fit[0])):
        if not rest:
            return Heading(field, gross=gross)
        if field in NUMERIC:
            currency, *unit = (part.strip() for part in PER.split(rest, 1))
            if not unit and not is_currency(currency):
                currency, unit = "", [currency]
            elif unit and not currency:  # price per kg (EUR)
                first, _, last = unit[0].rpartition(" ")
                currency, unit = (last, [first]) if first and is_currency(last) else ("", unit)
            if (not currency or is_currency(currency)) and all(map(_is_unit, unit)):
                return Heading(field, currency.upper(), "".join(unit), gross)
    return None


def says_gross(text: str) -> bool | None:
    """Whether these words include the tax in a price, if they speak of it."""
    text = text.casefold()
    return False if _NET.search(text) else True if _GROSS.search(text) else None


def is_currency(name: str) -> bool:
    try:
        _CURRENCY.validate_python(name)
    except ValidationError as error:
        return error.errors()[0]["type"] == "ambiguous"
    return True


def _is_unit(name: str) -> bool:
    try:
        Quantity.parse(name if name[:1].isdigit() else f"1 {name}")
    except ValueProblem as problem:
        return problem.code == "ambiguous"
    return True
