"""Log lines on stderr, as text or JSON, with secrets taken out."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Never

from sqlalchemy import Connection

from stepsign.core.case.change import Change
from stepsign.settings.model import Settings

log = logging.getLogger(__name__)

_SECRETS = (
    r"\bss_[\w-]{20,}",  # tokens, sessions and login links
    r"(?<=://)[^\s/]+(?=@)",
    r"(?<=password=)[^\s&]+",
    r"(?<=Bearer )\S+",
)


class RedactingFormatter(logging.Formatter):
    """Give a line its case with `extra={"case": ...}`."""

    def __init__(self, as_json: bool, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._as_json = as_json
        known = map(re.escape, sorted(secrets, key=len, reverse=True))
        self._secret = re.compile("|".join((*known, *_SECRETS)))

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "case": getattr(record, "case", None),
            "message": record.getMessage().strip(),
            "traceback": record.exc_info and self.formatException(record.exc_info),
        }
        line = {name: self._secret.sub("***", str(text)) for name, text in fields.items() if text}
        if self._as_json:
            return json.dumps(line, ensure_ascii=False)
        case = f" case={line['case']}" if "case" in line else ""
        first = f"{line['time']} {record.levelname}{case} {line.get('message', '')}"
        # Indented, so that no quoted text can pass for a line of its own.
        return "\n    ".join(f"{first}\n{line.get('traceback', '')}".splitlines())


def configure(settings: Settings) -> None:
    urls = (url.get_secret_value() for listed in settings.notify.values() for url in listed)
    hidden = [*urls, *(s for server in settings.mcp_servers.values() for s in server.secrets)]
    handler = logging.StreamHandler()
    handler.setFormatter(RedactingFormatter(settings.log_format == "json", hidden))
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Below warnings, libraries log the addresses that they call, and those hold secrets.
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    logging.captureWarnings(True)
    logging.getLogger("stepsign").setLevel(level)
    # The SDK logs a traceback for each malformed request, and the client has been told.
    logging.getLogger("a2a").setLevel(logging.CRITICAL)


def trace(_: Connection, change: Change) -> Iterable[Never]:
    """At the debug level, a line for each ledger entry, without its content."""
    if log.isEnabledFor(logging.DEBUG):
        for entry in change.ledger:
            event = entry.event
            what = f"{change.process.name}.{event.step}" if event.step else change.process.name
            who = entry.actor.name if entry.actor else "the server"
            log.debug("%s: %s, by %s", what, event.kind, who, extra={"case": change.case.id})
    return ()
