import logging
import os
import threading
import time
from email.utils import formatdate

import pytest
from prefect.blocks.webhook import Webhook
from receiver import SECRET, receiving

from unheard.tasks import webhook
from unheard.tasks.webhook import Courier, RefusedError, UnreachableError

HELLO = {"event": "hello"}


@pytest.fixture
def receiver(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with receiving() as receiver:
        yield receiver


@pytest.fixture
def waited(monkeypatch):
    """The waits between calls, which pass at once."""
    waits = []

    class Clock:
        time = time.time
        sleep = waits.append

        def monotonic():
            return sum(waits)

    monkeypatch.setattr(webhook, "time", Clock)
    return waits


def test_the_blocks_method_and_headers_are_used(receiver):
    Courier(Webhook(url=receiver.url, method="PUT", headers={"X-Key": "k"})).deliver(HELLO)
    (call,) = receiver.calls
    assert (call.command, call.path, call.headers["x-key"]) == ("PUT", f"/{SECRET}", "k")


@pytest.mark.parametrize(
    ("no_proxy", "proxied"),
    [("", True), ("example.com", True), ("example.com, 127.0.0.1", False), ("*,localhost", False)],
)
def test_a_proxy_is_used_unless_the_host_is_exempt(receiver, monkeypatch, no_proxy, proxied):
    with receiving() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        monkeypatch.setenv("NO_PROXY", no_proxy)
        Courier(Webhook(url=receiver.url)).deliver(HELLO)
    assert [call.path for call in proxy.calls] == [receiver.url] * proxied
    assert len(receiver.calls) == (not proxied)


@pytest.mark.parametrize("proxied", [False, True])
def test_a_block_that_bars_private_addresses_is_obeyed(receiver, monkeypatch, proxied):
    monkeypatch.setenv("HTTP_PROXY", receiver.address * proxied)
    with pytest.raises(UnreachableError, match="private"):
        Courier(Webhook(url=receiver.url, allow_private_urls=False)).deliver(HELLO)
    assert not receiver.calls


def test_passing_faults_are_waited_out(receiver, waited):
    receiver.script((None, {}), (429, {"Retry-After": "20"}), (503, {"Retry-After": "soon"}))
    courier = Courier(Webhook(url=receiver.url))
    courier.deliver(HELLO)
    assert waited == [0, 1, 20, 9]
    receiver.script((429, {"Retry-After": formatdate(time.time() + 60, usegmt=True)}))
    courier.deliver(HELLO)
    assert 9 < waited[-1] <= 60
    assert receiver.taken == [HELLO, HELLO]


def test_a_wait_beyond_the_runs_time_is_left_to_the_next_run(receiver, waited):
    receiver.script((429, {"Retry-After": "3600"}))
    with pytest.raises(UnreachableError, match="HTTP 429"):
        Courier(Webhook(url=receiver.url)).deliver(HELLO)
    assert (sum(waited), len(receiver.calls)) == (0, 1)


@pytest.mark.parametrize(("status", "calls"), [(500, 4 + 9), (404, 10), (302, 10)])
def test_many_messages_share_one_round_of_waits(receiver, waited, status, calls):
    receiver.reply = lambda payload: (status, {"Location": receiver.url})
    courier = Courier(Webhook(url=receiver.url))
    for _ in range(10):
        with pytest.raises(RefusedError, match=f"^HTTP {status}$"):
            courier.deliver(HELLO)
    assert len(receiver.calls) == calls


def test_a_reply_is_awaited_longer_than_the_blocks_own_five_seconds(receiver):
    receiver.reply = lambda payload: time.sleep(5.5) or (200, {})
    Courier(Webhook(url=receiver.url)).deliver(HELLO)
    assert len(receiver.calls) == len(receiver.taken) == 1


def test_a_reply_that_never_comes_is_given_up(receiver, monkeypatch):
    monkeypatch.setattr(webhook, "CALL_LIMIT", 1)
    over = threading.Event()
    receiver.reply = lambda payload: over.wait() and (None, {})
    with pytest.raises(UnreachableError, match="TimeoutError"):
        Courier(Webhook(url=receiver.url)).deliver(HELLO)
    over.set()
    assert len(receiver.calls) <= 1


def test_the_address_reaches_no_log_or_error(receiver, waited, caplog):
    caplog.set_level(logging.DEBUG)
    Courier(Webhook(url=receiver.url)).deliver(HELLO)
    for url in (SECRET, f"http://127.0.0.1:port/{SECRET}"):
        with pytest.raises(UnreachableError) as fault:
            Courier(Webhook(url=url)).deliver(HELLO)
        assert str(fault.value).isalpha()
    with pytest.raises(UnreachableError, match=r"not an address$"):
        Courier.for_block(receiver.url)
    assert SECRET not in caplog.text
    assert str(receiver.server_port) not in caplog.text
