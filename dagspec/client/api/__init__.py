"""Talks to the REST API of a live Airflow."""

from __future__ import annotations


class ApiError(Exception):
    """Says that the API could not be used. Its text is one line, and never holds a credential."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class UnclearAnswerError(ApiError):
    """Says that Airflow may or may not have carried out a request, as after a proxy's 504."""
