"""People read no ids and no words for programs. Agents keep theirs."""

import re
from contextlib import ExitStack, closing

import pytest
from pydantic import BaseModel, Field

from scripts import texts
from stepsign import DefinitionError, Problem, Process, create_app
from stepsign.cli.loader import load_processes
from stepsign.engine.configure import configure
from stepsign.i18n.languages import LANGUAGES
from stepsign.processes.procurement import procurement
from stepsign.settings.model import load_settings
from stepsign.testing import Harness
from stepsign.web.localised import localised
from tests.i18n.test_pseudo_language import Readable, moves
from tests.processes.procurement.conftest import Office
from tests.processes.procurement.pages import LOOPBACK
from tests.processes.procurement.purchase import line
from tests.web.site import log_in, submit

FOR_PROGRAMS = re.compile(
    r"""[a-z0-9]_[a-z] | (?<!\w)'[a-z]+' | {" | \b(?:[Tt]rue|false|as\snull|JSON|proceed)\b | \s--\w
    | \b(?:each|weighed|close|needed|offers?|source|attachment|columns|rates)\b\s[\u4e00-\u9fff]""",
    re.VERBOSE | re.ASCII,
)
TOML = """
[steps.gift]
instructions = "Set 'wrap' to true for paper."
for_people = "Say whether to wrap it."
button = "Order the gift"

[for_people]
"True for paper." = "In paper."
"Set 'wrap' to true for {name}." = "Tick 'wrap' for {name}."
"""
GERMAN = """
steps.gift.button = "Geschenk bestellen"
fields.wrap = "Einpacken"
messages."Tick 'wrap' for {name}." = "Kreuzen Sie 'wrap' für {name} an."
"""


class Gift(BaseModel):
    name: str
    wrap: bool = Field(False, description="True for paper.")


def gifts_in(folder, toml=TOML):
    def wrapped(case, gift):
        yield Problem(
            "wrap", "invalid", case.text("Set 'wrap' to true for {name}.", name=gift.name)
        )

    (folder / "en.toml").write_text(toml, "utf-8")
    (folder / "de.toml").write_text(GERMAN, "utf-8")
    gifts = Process("gifts", texts=folder)
    gifts.ask("gift", Gift, check=wrapped)
    return gifts


def test_an_author_words_a_step_for_people_and_agents_keep_theirs(tmp_path, db):
    with Harness(gifts := gifts_in(tmp_path)) as harness:
        reply = harness.agent("bot").open({"name": "Ann"})
        assert reply.errors[0].message == "Set 'wrap' to true for Ann."
        assert reply.open[0]["instructions"] == "Set 'wrap' to true for paper."
        assert reply.open[0]["form"]["properties"]["wrap"]["description"] == "True for paper."
    app = create_app(gifts, db=db)
    with closing(app.open()[0].store):
        ann = log_in(app, "ann")
        shown = {
            language: " ".join(
                Readable(
                    submit(
                        ann, ann.get(f"/inbox/new/gifts?lang={language}"), "name", name="'wrap'"
                    ).text
                ).texts
            )
            for language in ("en", "de")
        }
    for words in ("Say whether to wrap it.", "In paper.", "Order the gift"):
        assert words in shown["en"]
    assert "Tick “Wrap” for 'wrap'." in shown["en"]  # what was typed stays as it is
    assert "Kreuzen Sie „Einpacken“ für 'wrap' an." in shown["de"]
    assert "Geschenk bestellen" in shown["de"]


def test_a_wording_with_an_unknown_value_is_refused(tmp_path):
    gifts = gifts_in(tmp_path, TOML.replace("Tick 'wrap' for {name}", "Tick it for {who}"))
    with pytest.raises(DefinitionError, match=r"\{who\} is no value"), Harness(gifts):
        pass


@pytest.fixture(scope="module")
def built_in():
    processes = load_processes([])
    return configure(processes, load_settings(processes, {}, ambient=False)).values()


@pytest.mark.parametrize("language", LANGUAGES)
def test_no_text_of_a_built_in_process_speaks_to_people_as_to_programs(built_in, language):
    instructions = {s.instructions for p in built_in for s in p.toml["en"].steps.values()}
    left = []
    for leader in {process.definition._leader for process in built_in}:
        sharing = [p for p in built_in if p.definition._leader is leader]
        readers = [localised(process, language).texts for process in sharing]
        found = texts.read(leader._texts / "de.po")
        ids = {m.id for m in found if m.id and not (m.pluralizable or m.context)} - instructions
        # Each process names only its own fields, and a text is of one of them.
        shown = [[own.catalogue.gettext(id) for own in readers] for id in ids]
        for process, own in zip(sharing, readers, strict=True):
            steps = [own.step(name) for name in process.steps]
            shown += [[step.instructions] for step in steps]
            assert all(step.button for step in steps), process.name
        plain = [[re.sub(r"{\w+}", "X", text) for text in each] for each in shown]
        left += [each[0] for each in plain if all(map(FOR_PROGRAMS.search, each))]
    assert not left, "\n".join(left)


def test_no_page_of_a_whole_order_shows_an_id_or_words_for_agents(db):
    settings, left, seen = {"db": db, "allow_hosts": [LOOPBACK]}, set(), set()
    with ExitStack() as stack:
        office = Office(stack.enter_context(Harness(procurement, **settings)))
        app = create_app(procurement, **settings)
        stack.callback(app.open()[0].store.close)
        clerk = log_in(app, "clerk", "buyer", "warehouse", "admin")

        def scan(address):
            for language in LANGUAGES:
                page = clerk.get(f"{address}?lang={language}")
                assert page.status_code == 200
                left.update(filter(FOR_PROGRAMS.search, Readable(page.text).texts))

        scan("/inbox/new/procurement")
        purchase = office.buy(line("10 piece"), line("50 張", item="Plate", each="1.5 kg"))
        for move in moves(purchase):
            if (at := (purchase.reply.step, purchase.reply.state)) not in seen:
                seen.add(at)
                scan(f"/inbox/{purchase.id}/{at[0]}")
            if callable(move):
                move()
            else:
                purchase.reply = office.agent.send(purchase.id, move).accepted()
        scan(f"/ui/cases/{purchase.id}")  # with the agent's refusals
    assert not left, "\n".join(left)
