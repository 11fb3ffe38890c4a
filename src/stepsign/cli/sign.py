"""`stepsign sign`: read a proposal and decide on it, through a running server."""

from typing import Annotated, Any
from urllib.parse import quote

import typer
from rich.console import Console

from stepsign.cli.api import Api, Token, Url
from stepsign.cli.display import plain, rendered
from stepsign.core.errors import StepsignError


def sign(
    case_id: Annotated[str, typer.Argument(help="Its id, or the start of it.")],
    url: Url = None,
    token: Token = None,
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
    api = Api(url, token)
    path = f"/cases/{quote(api.whole_id(case_id), safe='')}"
    case = api.call("GET", path)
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
    after = api.call("POST", f"{path}/signatures", verdict | more)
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
