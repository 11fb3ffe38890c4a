"""`stepsign deputy` and `stepsign hand-over`, through a running server."""

from typing import Annotated

import typer

from stepsign.cli.api import Api, Token, Url
from stepsign.core.errors import StepsignError

HAND_OVER_SECONDS = 600


def deputy(
    name: Annotated[str | None, typer.Argument(help="Without one, shows who it is.")] = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="DAY", help="The first day. [default: today]")
    ] = None,
    last: Annotated[
        str | None, typer.Option("--until", metavar="DAY", help="The last day.")
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="Have no deputy from now on.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Name who answers and signs for you while you are away."""
    if (name or first or last) and (end or not (name and last)):
        raise StepsignError("Give NAME with --until DAY, or else --end.")
    body = {"deputy": name, "first_day": first, "last_day": last} if name else None
    now = Api(url, token).call("PUT" if name else "DELETE" if end else "GET", "/deputy", body)
    if mine := now["mine"]:
        print("{deputy} is your deputy from {first_day} to {last_day}.".format_map(mine))
        if mine["warning"]:
            print(f"Warning: {mine['warning']}")
    else:
        print("You have no deputy.")
    for each in now["standing_in"]:
        print("You are the deputy of {person} from {first_day} to {last_day}.".format_map(each))


def hand_over(
    leaver: str,
    successor: str,
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="Only what names the leaver in this case.")
    ] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """As an admin, give a leaver's open cases, steps and signatures to a successor."""
    api = Api(url, token)
    case_id = None if case is None else api.whole_id(case)
    body = {"leaver": leaver, "successor": successor, "case": case_id}
    report = api.call("POST", "/hand-overs", body, HAND_OVER_SECONDS)
    print(f"Cases handed over: {len(report['handed_over'])}")
    if left := report["left"]:
        reasons = (f"  {each[:8]}: {reason}" for each, reason in left.items())
        raise StepsignError("\n".join(["These are left. Name another successor.", *reasons]))
