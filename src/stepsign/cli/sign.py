"""`stepsign sign`: read a proposal and decide on it, through a running server."""

from typing import Annotated, Any
from urllib.parse import quote, urlencode

import httpx
import typer
from rich.console import Console

from stepsign.cli.common import settings_with
from stepsign.cli.display import plain, rendered
from stepsign.core.errors import StepsignError


def sign(
    case_id: Annotated[str, typer.Argument(help="Its id, or the start of it.")],
    url: Annotated[str | None, typer.Option(help="The server. [default: the local one]")] = None,
    token: Annotated[
        str | None, typer.Option(envvar="STEPSIGN_TOKEN", help="Yours. Asked for if not given.")
    ] = None,
    step: Annotated[str | None, typer.Option(help="Where several wait.")] = None,
    round: Annotated[int | None, typer.Option(help="Where several items of a step wait.")] = None,
    reject: Annotated[bool, typer.Option("--reject", help="End the case, or the item.")] = False,
    send_back: Annotated[
        str | None, typer.Option(metavar="STEP", help="Have this step answered anew.")
    ] = None,
    comment: str = "",
    acknowledge: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Where a warning demands it.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Show what waits for your signature in a case, and approve it."""
    if reject and send_back:
        raise StepsignError("Choose one of --reject and --send-back.")
    cases, secret = f"{server_url(url)}/api/cases", token_of(token)
    address = f"{cases}/{quote(_whole_id(cases, case_id.strip().lower(), secret), safe='')}"
    case = call("GET", address, secret)
    part = _chosen([part for part in case["open"] if part["type"] == "signoff"], step, round)
    console = Console()
    _show_proposal(console, case, part)
    decision = "reject" if reject else "send_back" if send_back else "approve"
    acknowledged = list(acknowledge or [])
    if not yes:
        demanded = dict.fromkeys(warning["acknowledge"] for warning in part["warnings"])
        for name in demanded if decision == "approve" else ():
            if name and name not in acknowledged:
                typer.confirm(f"Acknowledge the warning about {plain(name)}?", abort=True)
                acknowledged.append(name)
        typer.confirm(f"{decision.replace('_', ' ').capitalize()}?", abort=True)
    verdict = {"step": part["step"]["name"], "digest": part["digest"], "decision": decision}
    more = {"comment": comment, "to": send_back, "acknowledge": acknowledged}
    after = call("POST", f"{address}/signatures", secret, verdict | more)
    where = f", at {', '.join(after['steps'])}" if after["steps"] else ""
    console.print(plain(f"Taken. The case is {after['state']}{where}."))


def _chosen(waiting: list[dict[str, Any]], step: str | None, round: int | None) -> dict[str, Any]:
    if not waiting:
        raise StepsignError("Nothing in this case waits for a signature.")
    names = dict.fromkeys(part["step"]["name"] for part in waiting)
    if step not in names and (step or len(names) > 1):
        raise StepsignError(f"Choose a --step: {', '.join(names)}.")
    rounds = {p["step"]["round"]: p for p in waiting if step in (None, p["step"]["name"])}
    if round not in rounds and (round is not None or len(rounds) > 1):
        raise StepsignError(f"Choose a --round: {', '.join(map(str, sorted(rounds)))}.")
    return rounds[round or min(rounds)]


def _whole_id(cases: str, start: str, token: str) -> str:
    """`stepsign cases` prints only the start of an id."""
    listed = call("GET", f"{cases}?{urlencode({'q': start})}", token)["cases"] if start else []
    found: list[str] = [case["id"] for case in listed if case["id"].startswith(start)]
    if len(found) != 1:
        many = "Several ids start with" if found else "No case that you may see starts with"
        raise StepsignError(f"{many} {start!r}. Give the whole id.")
    return found[0]


def _show_proposal(console: Console, case: dict[str, Any], part: dict[str, Any]) -> None:
    step = part["step"]
    # An item goes with its own earlier results, and not with those of the item that came last.
    own = {
        entry["step"]: entry["submission"]["result"]
        for entry in case["entries"]
        if entry["round"] == step["round"] and entry["submission"] and not entry["superseded_by"]
    }
    is_item = part["url"].endswith(f"/{step['name']}.{step['round']}")
    results = case["results"] | (own if is_item else {})
    for name in part["show"]:
        if name in case["results"]:
            console.print(plain(name, "bold"), rendered(results[name]), "")
    by = part["proposed_by"]
    who = f"the {by['kind']} {by['name']}" + (f" for {by['acts_for']}" if by["acts_for"] else "")
    title = f"{step['title']}, round {step['round']}" if is_item else step["title"]
    console.print(plain(f"To sign: {title} ({case['headline']})", "bold"))
    console.print(plain(f"Entered by {who}. Digest {part['digest'][:16]}", "dim"))
    unseen = {k: v for k, v in part["answer"].items() if k not in (*part["proposal"], "proceed")}
    files = [file for file in part["files"] if file not in part["proposal"].values()]
    console.print(rendered(unseen | part["proposal"] | {"files": files}))
    for warning in part["warnings"]:
        console.print(plain(f"Warning: {warning['text']}", "yellow"))


def server_url(given: str | None) -> str:
    return (given or settings_with().url).rstrip("/")


def token_of(given: str | None) -> str:
    secret: str = (given or typer.prompt("Your token", hide_input=True)).strip()
    if not (secret.isascii() and secret.isprintable()):
        raise StepsignError("That is not a token. Copy it again, with nothing around it.")
    return secret


def call(method: str, address: str, token: str, body: object = None) -> Any:
    try:
        response = httpx.request(
            method, address, json=body, headers={"Authorization": f"Bearer {token}"}, timeout=60
        )
        reply = response.json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        raise StepsignError(f"No stepsign answered at {address}. Check --url.") from None
    if response.is_error:
        raise StepsignError(" ".join(error["message"] for error in reply["errors"]))
    return reply
