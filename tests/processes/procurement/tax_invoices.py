"""Taiwanese and Chinese e-invoices of invented companies."""

SELLER = "<Identifier>12345675</Identifier><Name>範例鋼鐵甲</Name>"
BUYER = "<Identifier>87654322</Identifier><Name>範例製鋼</Name>"
CONSUMER = "<Identifier>0000000000</Identifier><Name>3721</Name>"


def tags(**values):
    return "".join(f"<{name}>{value}</{name}>" for name, value in values.items())


def item(name, quantity, price, amount, unit="張"):
    return tags(Description=name, Quantity=quantity, Unit=unit, UnitPrice=price, Amount=amount)


def mig(items, sales, tax, total, message="F0401:4.1", buyer=BUYER, day="20260115", **amounts):
    main = tags(InvoiceNumber="AB12345678", InvoiceDate=day, Seller=SELLER, Buyer=buyer)
    sums = {"SalesAmount": sales, "TaxType": 1, "TaxAmount": tax, "TotalAmount": total}
    return _message("Invoice", message, main, items, tags(**sums | amounts))


def allowance(net, tax, message="G0401:4.1", day="20260120"):
    main = tags(AllowanceNumber="AL-0001", AllowanceDate=day, Seller=SELLER, Buyer=BUYER)
    about = tags(OriginalInvoiceNumber="AB12345678", OriginalDescription="熱軋鋼板")
    line = about + tags(Quantity=1, UnitPrice=net, Amount=net, Tax=tax)
    return _message("Allowance", message, main, [line], tags(TaxAmount=tax, TotalAmount=net))


def _message(root, message, main, items, sums):
    details = "".join(tags(ProductItem=item) for item in items)
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<{root} xmlns="urn:GEINV:eInvoiceMessage:{message}">'
        f"{tags(Main=main, Details=details, Amount=sums)}</{root}>"
    )


def qr(sales, total, rest="", buyer="87654322", day="1150115"):
    return f"AB12345678{day}4821{sales:08x}{total:08X}{buyer}12345675{'A' * 22}=={rest}"


def row(name, amount, quantity="", price="", unit="", spec=""):
    measures = tags(SpecMod=spec, MeaUnits=unit, Quantity=quantity, UnPrice=price)
    return tags(ItemName=f"*黑色金属冶炼压延品*{name}") + measures + tags(Amount=amount)


def fapiao(rows, net, tax, total, reverses=None, day="2026-01-15 10:08:05"):
    number = f"2644200000000000000{2 if reverses else 1}"
    label = tags(InherentLabel=tags(InIssuType=tags(LabelCode="N" if reverses else "Y")))
    sums = {"TotalAmWithoutTax": net, "TotalTaxAm": tax, "TotalTax-includedAmount": total}
    data = tags(
        SellerInformation=tags(
            SellerIdNum="91440000MA0000001X", SellerName="示例钢铁", SellerBankAccNum="4400123"
        ),
        BuyerInformation=tags(BuyerIdNum="91440000MA0000002X", BuyerName="示例制造"),
        BasicInformation=tags(**sums),
    ) + "".join(tags(IssuItemInformation=row) for row in rows)
    if reverses:
        data += tags(SpecificInformation=tags(RedEInvoice=tags(OriginalInvoiceCode=reverses)))
    issued = tags(InvoiceNumber=number, IssueTime=day)
    return tags(EInvoice=tags(Header=label, EInvoiceData=data, TaxSupervisionInfo=issued))
