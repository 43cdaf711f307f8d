"""The one error that operators turn into a message."""

from .messages import Text, as_message


class SakugaError(Exception):
    """Bad input, told in one sentence that names the object or bone and the remedy."""

    def __init__(self, template: Text, *args: object) -> None:
        self.message = as_message(template, *args)
        super().__init__(str(self.message))


def check_size(subject: Text, amount: int, limit: int, what: Text, remedy: Text) -> None:
    """Refuse work past a feature's limit before any of it is done."""
    if amount > limit:
        raise SakugaError(
            "{} needs {} {}, over the limit of {}: {}",
            as_message(subject),
            f"{amount:,}",
            as_message(what),
            f"{limit:,}",
            as_message(remedy),
        )
