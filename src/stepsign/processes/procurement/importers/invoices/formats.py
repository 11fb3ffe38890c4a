"""Finding the e-invoice in a file, by its content: XML, a PDF with XML inside, or a QR code."""

from io import BytesIO
from xml.etree.ElementTree import Element, ParseError

from w3lib.encoding import html_to_unicode

from ..errors import library, text, unreadable
from . import china, en16931, taiwan
from .einvoice import EInvoice

MAX_BYTES = 20_000_000
MAX_EMBEDDED = 20

_READERS = (en16931.read_xml, taiwan.read_mig, china.read_xml)
_HYBRID_NAMES = {"factur-x.xml", "zugferd-invoice.xml", "xrechnung.xml"}


def read_invoice(content: bytes) -> EInvoice:
    if stated := find_invoice(content):
        return stated
    raise unreadable(
        text(
            "This is no UBL or CII invoice or credit note, and no Taiwanese or Chinese e-invoice. "
            "Type its figures in."
        )
    )


def find_invoice(content: bytes) -> EInvoice | None:
    """None if the file is no e-invoice. One that is faulty is refused."""
    if len(content) > MAX_BYTES:
        raise unreadable(
            text("An e-invoice may have {size} MB. Type its figures in.", size=MAX_BYTES // 10**6)
        )
    if is_xml(content):
        found = _read_xml(content)
    elif is_pdf(content):
        found = [stated for xml in _embedded(content) for stated in _read_xml(xml)]
    else:
        return taiwan.read_qr(content)
    if len({(stated.kind, stated.number, stated.total) for stated in found}) > 1:
        raise unreadable(text("Attach one invoice at a time."), "ambiguous")
    return found[0] if found else None


def is_pdf(content: bytes) -> bool:
    return b"%PDF-" in content[:1024]


def is_xml(content: bytes) -> bool:
    return html_to_unicode(None, content[:4096])[1].lstrip().startswith("<")


def _embedded(pdf: bytes) -> list[bytes]:
    """The XML under the name that the standards give it: other files only support the invoice."""
    reader = library("pypdf").PdfReader
    try:
        files = list(reader(BytesIO(pdf)).attachment_list)
        named = [f for f in files if (f.alternative_name or f.name).lower() in _HYBRID_NAMES]
        contents = (file.content for file in (named or files)[:MAX_EMBEDDED])
        return [xml for xml in contents if len(xml) <= MAX_BYTES and is_xml(xml)]
    except Exception:  # a damaged file raises errors of every kind
        return []


def _read_xml(content: bytes) -> list[EInvoice]:
    """An envelope, such as Peppol's, may hold the invoice at any depth."""
    found, waiting = [], [_parse(content)]
    while waiting:
        element = waiting.pop()
        if stated := next(filter(None, (read(element) for read in _READERS)), None):
            found.append(stated)
        else:
            waiting += (child for child in element if len(child))
    return found


def _parse(content: bytes) -> Element:
    parser, errors = library("defusedxml.ElementTree"), library("defusedxml")
    encoding, _ = html_to_unicode(None, content[:4096])  # the parser knows neither Big5 nor GBK
    try:
        root: Element = parser.fromstring(
            content.decode(encoding).lstrip("\ufeff \t\r\n"), forbid_dtd=True
        )
    except errors.DefusedXmlException:
        raise unreadable(
            text("An e-invoice has no DOCTYPE or entities. Ask for a new one.")
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise unreadable(
            text(
                "This is not XML in the encoding that it declares ({error}). Give the "
                "e-invoice's XML file as the vendor sent it.",
                error=error,
            )
        ) from None
    return root
