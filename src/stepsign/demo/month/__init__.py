"""A month of buying and paying, played quickly and then left on the board."""

from datetime import date, datetime, timedelta

import httpx

from stepsign.demo.display import Display
from stepsign.demo.month.office import ZONE, open_office
from stepsign.demo.month.script import PAGES, REPLIES, SETTINGS, Month
from stepsign.demo.subprocesses import START_SECONDS, USER, link_for, running_programs
from stepsign.demo.threads import mail_server, next_mail, vendor_site

ABOUT = (
    "A demo with sample data. A scripted A2A client, not a language model, buys and pays for a "
    "fabricator, and sample signers sign. The server is real, but its clock is set to each day in "
    "turn. The companies and prices are invented, and the mail stays on this machine."
)


def run(display: Display, unattended: bool) -> None:
    year = last_year_played(datetime.now(ZONE).date())
    with mail_server() as (smtp, mails), vendor_site(PAGES) as site, running_programs() as programs:

        def reply(form: str) -> None:
            link, data = next_mail(mails)[1], {"_form": form} | REPLIES[form]
            httpx.post(link, data=data, trust_env=False, timeout=START_SECONDS)

        db = programs.db("month")
        with open_office(db, date(year, 1, 4), smtp=smtp, procurement=SETTINGS) as office:
            facts = {"Server": f"{office.url}, on a temporary database"}
            display.introduce("A month of buying and paying", ABOUT, facts)
            for event in Month(office, year, site, reply).play():
                display.taken(f"{event.day}  {event.what}", event.outcome)
            office.clock.ahead = timedelta()
            if not unattended:
                display.ending("Played", {"In your inbox": "the new bank account"}, "green")
                display.link("See it on the board:", link_for(db, USER, office.url, "/ui"))
                report = f"/ui/reports/procurement/payables_by_age?as_of={year}-01-31"
                display.link("Then January's month end:", office.url + report)
                display.linger()


def last_year_played(today: date) -> int:
    """The story runs until 2 April, and none of it may lie in the future."""
    return today.year if today > date(today.year, 4, 2) else today.year - 1
