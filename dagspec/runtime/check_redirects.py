"""Tells whether a redirected request ended at the thing that it asked for.

A login page answers 200 to every request, so a status alone says nothing after a
redirect. So a redirect counts only if something shows that it is harmless.
"""

from __future__ import annotations

from typing import Any
from urllib.parse import SplitResult, parse_qs, unquote, urlsplit

_PAGE_TYPES = ("text/html", "application/xhtml+xml")
# A server may say "please log in" in these too.
_MESSAGE_TYPES = ("", "text/plain", "text/xml", "application/xml", "application/json")
# The query keys of signed URLs on S3, CloudFront, Google Cloud Storage and Azure.
_SIGNATURES = {"signature", "sig", "x-amz-signature", "x-goog-signature"}


def reached_its_target(response: Any) -> bool:
    """Tells whether a `requests` response is about the URL that was asked for."""
    if not response.history:
        return True
    asked, reached = urlsplit(response.history[0].url), urlsplit(response.url)
    if _is_same_address(asked, reached):
        return True
    media_type = response.headers.get("Content-Type", "").split(";")[0].strip().lower()
    if media_type in _PAGE_TYPES:
        return False
    is_signed = any(key.lower() in _SIGNATURES for key in parse_qs(reached.query))
    has_same_name = _name(asked) != "" and _name(asked) == _name(reached)
    disposition = response.headers.get("Content-Disposition", "").lower()
    is_download = response.ok and (
        disposition.startswith("attachment") or media_type not in _MESSAGE_TYPES
    )
    return bool(is_signed or has_same_name or is_download)


def without_secrets(url: str) -> str:
    """Returns the host and path alone, since a password or query may be a secret."""
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path}"


def _is_same_address(asked: SplitResult, reached: SplitResult) -> bool:
    if _path(asked) != _path(reached):
        return False
    if parse_qs(asked.query) != parse_qs(reached.query):
        return False
    # Every host has a front page, so there the path proves nothing.
    return bool(_path(asked)) or _host(asked) == _host(reached)


def _host(url: SplitResult) -> str:
    return (url.hostname or "").removeprefix("www.")


def _path(url: SplitResult) -> str:
    return unquote(url.path).rstrip("/")


def _name(url: SplitResult) -> str:
    return _path(url).rpartition("/")[2]
