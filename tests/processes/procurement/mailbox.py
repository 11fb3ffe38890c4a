"""A real SMTP server on loopback, which keeps what it is sent."""

import re
import socket
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller


class Mailbox:
    def __init__(self):
        self.mails, self.attempts, self.refusals = [], [], []

    async def handle_DATA(self, server, session, envelope):
        mail = message_from_bytes(envelope.content, policy=policy.default)
        self.attempts.append(mail)
        if self.refusals:
            return f"{self.refusals.pop(0)} {link_in(mail)} is not wanted"
        self.mails.append(mail)
        return "250 OK"

    def to(self, address):
        return [mail for mail in self.mails if mail["To"] == address]


def text_of(mail):
    return mail.get_body().get_content()


def link_in(mail):
    """The path of its link."""
    return re.search(r"/reply/\S+", text_of(mail))[0]


@contextmanager
def receiving(**options):
    """Gives a `Mailbox`, whose `smtp` is the server's setting. `options` are aiosmtpd's."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    box = Mailbox()
    box.smtp = {"host": "127.0.0.1", "port": port, "sender": "Purchasing <buy@mill.example>"}
    controller = Controller(
        box, "127.0.0.1", port, server_hostname="mail", ready_timeout=60, **options
    )
    controller.start()
    try:
        yield box
    finally:
        controller.stop()
