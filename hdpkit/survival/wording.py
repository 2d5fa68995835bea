"""Phrases that figures and the report share."""

from hdpkit.kind import Findings


def duration(findings: Findings, time: float) -> str:
    unit = findings.facts["time_unit"]
    return f"{time:,.6g} {unit}" if unit else f"time {time:,.6g}"


def in_unit(findings: Findings, words: str, prefix: str = "") -> str:
    unit = findings.facts["time_unit"]
    return f"{words} ({prefix}{unit})" if unit else words


def percent(findings: Findings) -> str:
    return f"{100 * findings.facts['level']:g}%"


def survival_name(findings: Findings) -> str:
    return "Event-free survival" if len(findings.facts["causes"]) > 1 else "Survival"


def empirical_name(findings: Findings) -> str:
    return "Turnbull" if findings.facts["interval_censored"] else "Kaplan-Meier"


def averaging(findings: Findings, standardised: bool) -> str:
    """A sentence, with a space in front, on whose covariates stand behind the numbers.

    Empty without covariates.
    """
    if "coefficients" not in findings.tables:
        return ""
    return (
        " Contrasts are standardised to the covariates of all subjects."
        if standardised
        else " Each group is averaged over its own subjects."
    )
