"""Calling the address in a Prefect Webhook block, patiently and for a bounded time.

The block's own `call` ignores proxies and gives up after five seconds. The address is a secret
that libraries put in their errors and logs, so neither is passed on.
"""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any, Self
from urllib.request import getproxies, proxy_bypass

import httpx
from prefect.blocks.webhook import Webhook
from prefect.utilities.urls import SSRFProtectedAsyncHTTPTransport, validate_restricted_url

# All in seconds.
WAITS = (1.0, 3.0, 9.0)
CONNECT_LIMIT = 10.0
CALL_LIMIT = 60.0
LAST_CALL = 120.0  # none begins later than this after the first

# A call that got no reply in time may well have arrived, so it is not repeated at once.
_PASSING = (httpx.NetworkError, httpx.ConnectTimeout, httpx.ProxyError, httpx.RemoteProtocolError)


class UnreachableError(Exception):
    """No message can get through for now. The text is safe to log."""


class RefusedError(Exception):
    """The receiver did not take this message, and may take another. The text is safe to log."""


class Courier:
    """Delivers one run's messages, which share its waits and its time."""

    def __init__(self, block: Webhook) -> None:
        self._block = block
        self._waits = iter(WAITS)
        self._last_call = time.monotonic() + LAST_CALL

    @classmethod
    def for_block(cls, name: str) -> Self:
        if "/" in name:
            raise UnreachableError("notify.webhook takes a Webhook block's name, not an address")
        try:
            return cls(asyncio.run(asyncio.wait_for(Webhook.aload(name), CALL_LIMIT)))
        except Exception:
            raise UnreachableError(f"Prefect gave no Webhook block named {name}") from None

    def deliver(self, payload: Mapping[str, Any]) -> None:
        wait: float | None = 0.0
        fault: Exception = UnreachableError("this run's time for notifying is up")
        while wait is not None and time.monotonic() + wait < self._last_call:
            time.sleep(wait)
            try:
                with _unlogged():
                    reply = asyncio.run(asyncio.wait_for(self._call(payload), CALL_LIMIT))
            except _PASSING as error:
                fault, wait = UnreachableError(type(error).__name__), next(self._waits, None)
                continue
            except UnreachableError:
                raise
            except Exception as error:
                raise UnreachableError(type(error).__name__) from None
            if reply.is_success:
                self._waits = iter(WAITS)
                return
            status, asked = reply.status_code, _retry_after(reply)
            fault = (UnreachableError if status == 429 or asked else RefusedError)(f"HTTP {status}")
            wait = next(self._waits, None) if status in (408, 429) or status >= 500 else None
            wait = None if wait is None else max(wait, asked)
        raise fault

    async def _call(self, payload: Mapping[str, Any]) -> httpx.Response:
        block, url = self._block, self._block.url.get_secret_value()
        timeout = httpx.Timeout(None, connect=CONNECT_LIMIT)
        async with (
            httpx.AsyncClient(transport=_transport(block, url), timeout=timeout) as client,
            client.stream(
                block.method, url, headers=block.headers.get_secret_value(), json=payload
            ) as reply,
        ):
            return reply


def _transport(block: Webhook, url: str) -> httpx.AsyncHTTPTransport:
    if not block.allow_private_urls:
        try:
            validate_restricted_url(url)
        except ValueError:
            raise UnreachableError(
                "the block allows no private address, and its own is private or unknown"
            ) from None
    proxy = _proxy(httpx.URL(url))
    if proxy or block.allow_private_urls:  # a proxy's own address is usually private
        return httpx.AsyncHTTPTransport(verify=block.verify, proxy=proxy)
    return SSRFProtectedAsyncHTTPTransport(verify=block.verify)


def _proxy(url: httpx.URL) -> str | None:
    """httpx reads these settings only for a client that is given no transport."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or "*" in proxies.get("no", "").split(",") or proxy_bypass(url.netloc.decode()):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _retry_after(reply: httpx.Response) -> float:
    """The seconds that the receiver asks for, as a number or as a date."""
    asked = reply.headers.get("retry-after", "0")
    with suppress(ValueError):
        return max(0.0, float(asked))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(asked).timestamp() - time.time())
    return 0.0


@contextmanager
def _unlogged() -> Iterator[None]:
    levels = {log: log.level for log in map(logging.getLogger, ("httpx", "httpcore"))}
    for log in levels:
        log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
