"""The passing faults that the Hub's client does not retry: a 5xx, and any of its Xet transfers'."""

from collections.abc import Callable
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from klueflow.base.errors import is_full_disk

TRIES = 5
Result = TypeVar("Result")


def patiently(download: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    retrying = Retrying(
        retry=retry_if_exception(lambda error: bool(advice_after(error))),
        stop=stop_after_attempt(TRIES),
        wait=wait_exponential(),
        reraise=True,
    )
    return retrying(download, *arguments, **options)


def advice_after(error: BaseException | None) -> str:
    """Empty unless the fault may pass."""
    if error is None or is_full_disk(error):
        return ""
    if type(error) is RuntimeError:
        return (
            f"\nThe Hub's Xet client failed {TRIES} times. Run again, or set HF_HUB_DISABLE_XET=1 "
            "to download over plain HTTPS."
        )
    if getattr(getattr(error, "response", None), "status_code", 0) >= 500:
        return f"\nThe Hub's server failed {TRIES} times. Run again later."
    return advice_after(error.__cause__)
