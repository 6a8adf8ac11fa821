"""One HTTP exchange through the `openai` client. Every failure comes back as a `Fault`."""

import asyncio
import dataclasses
import json
import time
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import aiohttp
import httpx2
import openai

from graphmind_jax.llm import wire
from graphmind_jax.llm.address import Address
from graphmind_jax.llm.calls import Served
from graphmind_jax.llm.faults import Fault, Kind, read_error

_CONNECT_SECONDS = 10
_LISTING_SECONDS = 30
_MESSAGE_LENGTH = 300
_SHORTEST_SECRET = 7  # Hiding shorter strings would garble ordinary words.
_NO_LISTING = (404, 405, 501)
# The SDK's own classes report a dropped connection as a failure to connect.
_NO_CONNECTION = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError)


class Transport:
    def __init__(self, address: Address, timeout: float | None, secrets: Sequence[str]) -> None:
        """`secrets` are hidden in error messages, which may echo a request."""
        self._secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._address = address
        self._timeout = timeout or (3600.0 if address.is_loopback else 600.0)
        self._client = openai.AsyncOpenAI(
            **_settings(address),
            max_retries=0,  # The SDK cannot tell a rate limit from an empty account.
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            # With 64 connections this takes under half the processor time of the default client.
            http_client=openai.DefaultAioHttpClient(
                limits=httpx2.Limits(max_connections=0),  # No limit here: the limiter has one.
                trust_env=not address.is_loopback,  # A proxy cannot reach this machine's loopback.
            ),
        )

    async def send(self, body: dict[str, Any]) -> list[Served] | Fault:
        outcome = await self._exchange(body)
        if not isinstance(outcome, Fault):
            return outcome
        message = self._address.redact(outcome.message, *self._secrets)
        return dataclasses.replace(outcome, message=message[:_MESSAGE_LENGTH])

    async def close(self) -> None:
        await self._client.close()

    async def _exchange(self, body: dict[str, Any]) -> list[Served] | Fault:
        url = f"{self._address.public}/chat/completions"
        content = json.dumps(body, default=dict).encode()
        try:
            # One deadline for the whole reply: a read time-out would never stop a slow stream.
            async with asyncio.timeout(self._timeout):
                # Bytes both ways: the SDK's models are slow to build, and accept any shape.
                payload = await self._client.post(url, content=content, cast_to=bytes)
        except TimeoutError:
            return Fault(Kind.TIMEOUT, f"no reply in {self._timeout:g} s (--timeout)")
        except openai.APIStatusError as error:
            response = error.response
            return read_error(
                response.status_code, response.text, response.headers, body, time.time()
            )
        except (openai.APIConnectionError, httpx2.HTTPError, aiohttp.ClientError) as error:
            causes: list[BaseException] = [error]
            while deeper := causes[-1].__cause__:
                causes.append(deeper)
            unreachable = any(isinstance(cause, _NO_CONNECTION) for cause in causes)
            return Fault(Kind.UNREACHABLE if unreachable else Kind.DROPPED, _reason(causes[-1]))
        return wire.read_reply(payload, body)


def blocking_client(address: Address, seconds: float) -> openai.OpenAI:
    return openai.OpenAI(
        **_settings(address),
        timeout=httpx2.Timeout(seconds, connect=_CONNECT_SECONDS),
        http_client=openai.DefaultHttpxClient(trust_env=not address.is_loopback),
    )


def served_models(address: Address) -> dict[str, str] | Fault | None:
    """The owner of each model that an endpoint lists; None if it keeps no list."""
    try:
        with blocking_client(address, _LISTING_SECONDS) as client:
            listing: Any = client.get("/models", cast_to=object)
        # Gateways report some failures with status 200.
        if isinstance(listing, dict) and listing.get("error"):
            return Fault(Kind.SERVER_ERROR, "an error in place of the list")
        return {str(model["id"]): str(model.get("owned_by")) for model in listing["data"]}
    except openai.APIConnectionError as error:
        return Fault(Kind.UNREACHABLE, address.redact(_reason(error.__cause__ or error)))
    except openai.APIStatusError as error:
        kind = Kind.BAD_KEY if error.status_code in (401, 403) else Kind.SERVER_ERROR
        fault = Fault(kind, f"HTTP {error.status_code}", status=error.status_code)
        return None if error.status_code in _NO_LISTING else fault
    except (LookupError, TypeError, ValueError):
        return None


def _settings(address: Address) -> dict[str, Any]:
    return {
        "base_url": address.public,
        "default_query": dict(parse_qsl(urlsplit(address.url).query)),  # Azure's api-version.
        "api_key": address.key or "none",  # The SDK insists on one, though local servers do not.
    }


def _reason(error: BaseException) -> str:
    return " ".join(str(error).split()) or type(error).__name__
