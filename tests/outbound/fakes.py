"""Stand-ins for DNS and the network, so that even a broken guard could reach nothing."""

import socket

import httpx

from stepsign.outbound.http.client import SafeHttpClient

PUBLIC, OTHER = "93.184.216.34", "93.184.216.35"


class Internet:
    """`reply` answers every request. No socket is opened."""

    def __init__(self, reply=lambda _: httpx.Response(200, text="hello"), names=None):
        self.reply = reply
        self.names = {"shop.test": [PUBLIC], "other.test": [OTHER]} | (names or {})
        self.lookups, self.requests = [], []

    def client(self, *allowed):
        return SafeHttpClient(
            allowed, resolver=self.resolve, wire=httpx.MockTransport(self._answer)
        )

    async def resolve(self, host):
        self.lookups.append(host)
        if host not in self.names:
            raise socket.gaierror
        return self.names[host]

    def _answer(self, request):
        self.requests.append(request)
        return self.reply(request)
