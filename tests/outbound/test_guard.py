import asyncio
import gzip
import tracemalloc
from ipaddress import ip_address

import httpx
import pytest

from stepsign.core.errors import StepsignError
from stepsign.outbound.errors import FetchError
from tests.outbound.fakes import OTHER, PUBLIC, Internet

pytestmark = pytest.mark.anyio

NOT_PUBLIC = [
    *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.7.7"),
    *("100.64.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255", "192.0.0.9", "198.18.0.1"),
    *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "2001:db8::1", "2001::1"),
    *("::ffff:127.0.0.1", "::ffff:100.64.0.1", "::10.0.0.1", "64:ff9b::10.0.0.1"),
    *("64:ff9b:1::1", "2002:7f00:1::"),
]


async def reason(client, url, method="GET", **options):
    with pytest.raises(FetchError) as caught:
        await client.request(method, url, **options)
    assert "secret" not in str(caught.value)
    return caught.value.reason


def redirect(location, status=302, **headers):
    def reply(request):
        if request.url.path == "/end":
            return httpx.Response(200)
        return httpx.Response(status, headers={"location": location} | headers)

    return reply


def streamed(*chunks, hang=False, **headers):
    async def body():
        for chunk in chunks:
            yield chunk
        if hang:
            await asyncio.Event().wait()

    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Internet(lambda _: httpx.Response(200, headers=headers, content=body())).client()


@pytest.mark.parametrize("address", NOT_PUBLIC)
async def test_an_address_that_is_not_public_is_blocked_however_it_is_reached(address):
    literal = f"http://[{address}]/secret" if ":" in address else f"http://{address}/secret"
    net = Internet(redirect(literal), {"inner.test": [address], "mixed.test": [PUBLIC, address]})
    for url in (literal, "http://inner.test", "https://mixed.test", "http://shop.test"):
        assert await reason(net.client(), url) == "blocked"
    assert [request.url.host for request in net.requests] == [PUBLIC]


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800::1", f"64:ff9b::{PUBLIC}"])
async def test_a_name_is_resolved_once_and_its_address_is_used(address):
    net = Internet(names={"shop.test": [address]})
    page = await net.client().request("GET", " https://Shop.test:8443/a?b=鋼 ")
    assert (page.status, page.media_type, page.text) == (200, "text/plain", "hello")
    assert page.url == "https://shop.test:8443/a?b=%E9%8B%BC"
    (sent,) = net.requests
    assert net.lookups == ["shop.test"]
    assert ip_address(sent.url.host) == ip_address(address)
    assert (sent.headers["host"], sent.extensions["sni_hostname"]) == (
        "shop.test:8443",
        "shop.test",
    )


@pytest.mark.parametrize("allowed", ["ERP.test", "erp.test.", "10.0.0.5", "10.0.0.0/24"])
async def test_allow_hosts_opens_only_what_it_names(allowed):
    client = Internet(names={"erp.test": ["10.0.0.5"], "db.test": ["10.0.1.5"]}).client(allowed)
    assert (await client.request("GET", "http://erp.test")).status == 200
    assert await reason(client, "http://db.test") == "blocked"


@pytest.mark.parametrize("entry", ["http://erp.test", "erp.test:80", "*.test", "10.0.0.0/99"])
def test_a_mistake_in_allow_hosts_is_named(entry):
    with pytest.raises(StepsignError, match="allow_hosts: write"):
        Internet().client(entry)


@pytest.mark.parametrize(
    "url",
    [
        *("", "shop.test", "file:///secret", "ftp://shop.test", "http://", "http://a b/"),
        *("http://me:secret@shop.test", "http://shop.test:99999", "http://shop.test:0"),
        *("http://[::1", "http://a..test", "http://xn--/", "http://shop.test/\r\nsecret"),
        pytest.param("http://shop.test/" + "a" * 9000, id="long"),
    ],
)
async def test_a_bad_url_is_not_even_resolved(url):
    net = Internet()
    assert await reason(net.client(), url) == "bad_url"
    assert not net.lookups


@pytest.mark.parametrize(
    ("to", "kept"),
    [
        ("/end", True),
        ("https://other.test/end", False),
        ("http://shop.test/end", False),
        ("https://shop.test:8443/end", False),
    ],
)
async def test_credentials_stay_with_their_origin_and_no_cookie_is_kept(to, kept):
    net = Internet(redirect(to, **{"set-cookie": "a=b"}))
    headers = {"Authorization": "Bearer secret", "X-Key": "secret", "Accept": "text/html"}
    page = await net.client().request("GET", "https://shop.test", headers=headers)
    last = net.requests[-1].headers
    assert page.url.endswith("/end")
    assert ("authorization" in last, "x-key" in last, "cookie" in last) == (kept, kept, False)
    assert (last["accept"], last["host"]) == ("text/html", httpx.URL(page.url).netloc.decode())


async def test_redirects_have_limits():
    url = "http://shop.test"
    assert await reason(Internet(redirect("/again")).client(), url) == "too_many_redirects"
    for to in ("file:///secret", "http://[secret"):
        assert await reason(Internet(redirect(to)).client(), url) == "bad_url"
    client = Internet(redirect("http://other.test/end", 307)).client()
    assert await reason(client, url, "POST", content=b"secret") == "blocked"
    assert (await client.request("GET", url, follow_redirects=False)).status == 307


@pytest.mark.parametrize(("status", "then"), [(303, ("GET", b"")), (307, ("POST", b"a"))])
async def test_a_redirect_keeps_the_body_only_where_http_says_so(status, then):
    net = Internet(redirect("/end", status))
    await net.client().request("POST", "http://shop.test", content=b"a")
    assert (net.requests[-1].method, net.requests[-1].content) == then


async def test_the_next_address_is_tried():
    def reply(request):
        if request.url.host == PUBLIC:
            raise httpx.ConnectError("secret")
        return httpx.Response(204)

    client = Internet(reply, {"two.test": [PUBLIC, OTHER]}).client()
    assert (await client.request("GET", "http://two.test")).status == 204
    assert await reason(client, "http://shop.test") == "unreachable"
    assert await reason(client, "http://unknown.test") == "unreachable"


async def test_size_and_time_are_capped():
    url, client = "http://shop.test", streamed(b"12345", b"67890")
    assert (await client.request("GET", url, max_bytes=10)).content == b"1234567890"
    assert await reason(client, url, max_bytes=9) == "too_large"
    assert await reason(streamed(b"1", hang=True), url, timeout=0.01) == "timeout"


async def test_a_packed_reply_is_read_whole_or_not_at_all():
    packed = gzip.compress("熱軋鋼板".encode("big5"))
    headers = {"content_encoding": "gzip", "content_type": "Text/HTML; charset=Big5"}
    page = await streamed(packed[:15], packed[15:], **headers).request("GET", "http://shop.test")
    assert (page.media_type, page.text) == ("text/html", "熱軋鋼板")
    for broken in (packed[:15], b"not packed"):
        assert await reason(streamed(broken, **headers), "http://shop.test") == "unreachable"


async def test_a_packed_reply_is_never_unpacked_past_the_cap():
    client = streamed(gzip.compress(bytes(20_000_000)), content_encoding="gzip")
    tracemalloc.start()
    try:
        assert await reason(client, "http://shop.test", max_bytes=100_000) == "too_large"
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


async def test_the_transport_guards_another_client():
    transport = Internet(names={"inner.test": ["10.0.0.5"]}).client().transport()
    async with httpx.AsyncClient(transport=transport, trust_env=False) as client:
        assert (await client.get("http://shop.test")).text == "hello"
        with pytest.raises(FetchError, match="not a public address"):
            await client.get("http://inner.test")
