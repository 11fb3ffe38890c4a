"""Sending one mail over SMTP."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime, parseaddr

from stepsign.core.errors import StepsignError
from stepsign.i18n.text import Text
from stepsign.settings.smtp import Smtp

SECONDS = 60  # for each exchange with the server
MAX_SAID = 300  # characters of the server's words


class MailError(StepsignError):
    """Unless it is `permanent`, the same mail may go later."""

    def __init__(self, message: str, *, permanent: bool = False) -> None:
        super().__init__(message)
        self.permanent = permanent


@dataclass(frozen=True)
class Mail:
    id: str  # the same on each attempt, so that a mailbox can tell a repeat
    to: str
    subject: str
    text: str
    date: datetime
    language: str
    attachments: Sequence[tuple[str, str, bytes]] = ()  # each a name, a media type and its bytes
    secret: str = ""  # kept out of errors: a spam filter may quote a link


async def send(smtp: Smtp, mail: Mail) -> None:
    import aiosmtplib

    try:
        await aiosmtplib.send(
            _message(smtp, mail),
            recipients=[_with_ascii_domain(mail.to)],
            hostname=smtp.host,
            port=smtp.port,
            username=smtp.user,
            password=smtp.password.get_secret_value() if smtp.password else None,
            use_tls=smtp.encryption == "tls",
            start_tls=smtp.encryption == "starttls",
            timeout=SECONDS,
        )
    except (aiosmtplib.SMTPRecipientsRefused, aiosmtplib.SMTPResponseException) as error:
        reply = (
            error.recipients[0] if isinstance(error, aiosmtplib.SMTPRecipientsRefused) else error
        )
        words = " ".join(reply.message.split())
        said = (words.replace(mail.secret, "…") if mail.secret else words)[:MAX_SAID]
        # A wrong password is ours to mend, and the mail can wait for that.
        of_this_mail = isinstance(reply, aiosmtplib.SMTPRecipientRefused | aiosmtplib.SMTPDataError)
        raise MailError(
            Text("The mail server replied {code}: {said}", code=str(reply.code), said=said),
            permanent=of_this_mail and reply.code >= 500,
        ) from None
    except (aiosmtplib.SMTPNotSupported, UnicodeError):
        refused = Text("The mail server cannot send to {address}.", address=mail.to)
        raise MailError(refused, permanent=True) from None
    except (aiosmtplib.SMTPException, OSError) as error:
        cause = str(error)[:MAX_SAID]
        raise MailError(Text("The mail server cannot be reached: {cause}", cause=cause)) from None
    except ValueError:
        invalid = Text("The mail server cannot send to {address}.", address=mail.to)
        raise MailError(invalid, permanent=True) from None


def _message(smtp: Smtp, mail: Mail) -> EmailMessage:
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    message["From"] = smtp.sender
    message["To"] = _with_ascii_domain(mail.to)
    message["Subject"] = " ".join(mail.subject.split())
    message["Date"] = format_datetime(mail.date)
    message["Message-ID"] = f"<{mail.id}@{parseaddr(smtp.sender)[1].rpartition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(mail.text)
    message["Content-Language"] = mail.language
    for name, media_type, content in mail.attachments:
        kind, _, subtype = media_type.partition("/")
        message.add_attachment(content, kind, subtype, filename=name)
    return message


def _with_ascii_domain(address: str) -> str:
    mailbox, _, domain = address.rpartition("@")
    return f"{mailbox}@{domain.encode('idna').decode()}"
