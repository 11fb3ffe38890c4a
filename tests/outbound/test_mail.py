"""Mail that is encrypted and needs a login, against a real SMTP server on loopback."""

import ssl
from contextlib import contextmanager
from datetime import UTC, datetime

import pytest
from aiosmtpd.smtp import AuthResult

from stepsign.outbound.mail import Mail, MailError, send
from stepsign.settings.smtp import Smtp
from tests.outbound.test_tls import certificate
from tests.processes.procurement.mailbox import receiving, text_of

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:Session.login_data")]

MAIL = Mail("1", "sales@vendor.example", "Order", "Please confirm.", datetime.now(UTC), "en")
LOGIN = {"user": "purchasing", "password": "pässword"}


@pytest.fixture
def serve(tmp_path, monkeypatch):
    @contextmanager
    def serving(security="starttls", name="localhost"):
        def log_in(server, session, envelope, mechanism, given):
            box.logins.append(given.login)
            right = [*given] == [each.encode() for each in LOGIN.values()]
            return AuthResult(success=right, handled=False)

        (pem := tmp_path / "mail.pem").write_bytes(certificate(name))
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pem)
        options = {
            "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": tls, "auth_require_tls": False},
            "none": {"auth_require_tls": False},
        }[security]
        with receiving(authenticator=log_in, **options) as box:
            box.logins = []
            box.smtp |= LOGIN | {"host": "localhost", "security": "starttls"}
            yield box

    return serving


@pytest.mark.parametrize("security", ["starttls", "tls"])
async def test_a_mail_goes_encrypted_after_a_login(serve, security):
    with serve(security) as box:
        await send(Smtp(**box.smtp | {"security": security}), MAIL)
    assert box.logins == [b"purchasing"]
    assert [text_of(mail).strip() for mail in box.mails] == ["Please confirm."]


async def test_a_mail_waits_for_a_wrong_password_to_be_mended(serve):
    with serve() as box, pytest.raises(MailError, match="replied 535") as raised:
        await send(Smtp(**box.smtp | {"password": "wrong"}), MAIL)
    assert not (raised.value.permanent or box.mails)


@pytest.mark.parametrize(
    ("server", "said"),
    [({"name": "other.test"}, "certificate"), ({"security": "none"}, "STARTTLS")],
)
async def test_no_password_goes_to_a_server_that_is_not_proven(serve, server, said):
    with serve(**server) as box, pytest.raises(MailError, match=said) as raised:
        await send(Smtp(**box.smtp), MAIL)
    assert not (raised.value.permanent or box.logins or box.mails)
