import pytest
from pydantic import BaseModel

from stepsign import Case, DefinitionError, LiveCase, Prepare, Process, Signer


class Price(BaseModel):
    cents: int


class Options(BaseModel):
    together: bool = False


def shop(*prices):
    left = list(prices)
    process = Process("shop")
    process.ask("wish", Price)

    @Prepare
    async def quoted(case: LiveCase) -> Price:
        return Price(cents=left.pop(0))

    @process.auto("buy", preview=quoted, signers=[Signer("manager")])
    def buy(case: Case) -> Price:
        return case[quoted]

    return process


def test_what_was_shown_is_what_is_signed(run):
    harness = run(shop(5, 9))
    agent = harness.agent("bot")
    reply = agent.open({"cents": 1})
    assert reply.open[0]["preview"] == {"cents": 5} and '"cents": 5' in reply.text
    agent.send(reply.case_id, {"proceed": True})
    assert harness.person("boss", "manager").sign(reply.case_id).results["buy"] == {"cents": 5}
    (row,) = harness.sql("SELECT payload FROM ledger WHERE kind = 'previewed'")
    assert '"cents":5' in row["payload"]


def test_a_failed_preview_is_asked_for_again_and_releases_nothing(run):
    agent = run(shop("secret", 9)).agent("bot")
    reply = agent.open({"cents": 1})
    assert reply.errors[0].code == "failed" and "secret" not in reply.text
    reply = agent.send(reply.case_id, {"proceed": True})
    assert (reply.state, reply.open[0]["preview"]) == ("input-required", {"cents": 9})


def test_sending_back_fetches_anew(run):
    agent = run(shop(5, 9)).agent("bot")
    case = agent.open({"cents": 1}).case_id
    agent.send(case, {"send_back": "wish", "comment": "Another"})
    assert agent.send(case, {"cents": 2}).open[0]["preview"] == {"cents": 9}


def test_a_preview_takes_the_case_alone():
    @Prepare
    async def wrong(case: LiveCase, answer: Price) -> Price:
        return answer

    with pytest.raises(DefinitionError, match="preview="):
        shop().ask("more", Price, preview=wrong)


@pytest.mark.parametrize("together", [True, False])
def test_steps_are_side_by_side_by_a_setting(run, together):
    process = Process("laps", settings=Options)
    process.ask("start", Price)
    repeat = process.repeat(until=lambda case: len(case.rounds(right)) == 2)
    with repeat, process.side_by_side(when=lambda options: options.together):
        process.ask("left", Price)
        right = process.ask("right", Price)
    agent = run(process, laps={"together": together}).agent("bot")
    reply = agent.open({"cents": 1})
    assert len(reply.open) == 1 + together
    for step in ["left", "right"] * 2:
        assert reply.step == step
        reply = agent.send(reply.case_id, {"step": step, "cents": 1})
    assert reply.state == "completed"
