import pytest

from stepsign.agent.sources import Sources

SHOWN = {
    "hit": "https://a.example/price list.pdf",
    "text": "See (https://b.example/Bolt_(M8)), or https://c.example/p#top。",
    "links": ["https://d.example/p/ Prices"],
}


@pytest.mark.parametrize(
    ("given", "known"),
    [
        ({"source": " https://a.example/price list.pdf"}, True),
        ({"source": "https://b.example/Bolt_(M8)"}, True),
        ({"source": "https://c.example/p"}, True),
        ({"source": "https://c.example/p#top"}, True),
        ({"url": "https://d.example/p"}, True),
        ({"reason": "As on https://c.example/p, the cheapest."}, True),
        ({"source": "Trade fair", "url": ""}, True),
        ({"reason": "As on https://c.example/p?532, the cheapest."}, False),
        ({"source": "https://c.example/p#532"}, False),
        ({"source": "https://c.example/p 532"}, False),
        ({"url": "https://c.example/p//.;"}, False),
        ({"url": "spy.example/532"}, False),
        ({"urls": ["https://c.example/p", "spy.example/532"]}, False),
    ],
)
def test_an_address_is_known_only_as_it_was_shown(given, known):
    sources = Sources()
    sources.add(SHOWN)
    assert (sources.unknown_urls(given) == []) == known
