"""The one error that operators turn into a message."""


class SakugaError(Exception):
    """Bad input, told in one sentence that names the object or bone and the remedy."""


def check_size(subject: str, amount: int, limit: int, what: str, remedy: str) -> None:
    """Refuse work past a feature's limit before any of it is done."""
    if amount > limit:
        raise SakugaError(
            f"{subject} needs {amount:,} {what}, over the limit of {limit:,}: {remedy}"
        )
