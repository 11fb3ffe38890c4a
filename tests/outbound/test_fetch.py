from pydantic import BaseModel

from stepsign import FetchError, LiveCase, Prepare, Problem, Process, Refused
from stepsign.testing import Harness
from tests.outbound.fakes import Internet


class Source(BaseModel):
    url: str


@Prepare
async def page(case: LiveCase, answer: Source) -> str:
    try:
        return (await case.fetch(answer.url)).text
    except FetchError as error:
        raise Refused(Problem("url", error.reason, str(error))) from None


def test_a_step_fetches_through_the_guard():
    reading, net = Process("reading"), Internet(names={"inner.test": ["10.0.0.5"]})
    reading.ask("source", Source, needs=[page])
    with Harness(reading) as harness:
        harness._engine.outbound.http = net.client()
        agent = harness.agent("bot")
        assert [e.code for e in agent.open({"url": "http://inner.test"}).errors] == ["blocked"]
        assert agent.open({"url": "http://shop.test"}).state == "completed"
    assert len(net.requests) == 1
