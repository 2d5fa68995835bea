"""Errors that are addressed to the user, and are shown without a traceback."""


class HdpkitError(Exception):
    """A failure whose message says what went wrong and what to do about it."""


class InputError(HdpkitError, ValueError):
    """Data or settings that cannot be used; one argument for each problem found."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.args))
