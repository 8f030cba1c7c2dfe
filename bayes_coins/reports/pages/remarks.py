"""What a reader must not miss: findings, defaults that followed the data, notes on the input."""

from collections.abc import Iterable

from bayes_coins.findings.base import LEADING, Finding
from bayes_coins.reports.document import Element, Remark, Remarks
from bayes_coins.results.comparison import Comparison
from bayes_coins.tables.origin import Origin
from bayes_coins.wording import Vocabulary

_IN_THE_ANSWER = ("both_readings", "independence", "neighbours")  # of the defaults


def leading_findings(comparison: Comparison) -> list[Finding]:
    """Return the findings that change what the numbers mean, and so come before them."""
    return [finding for finding in comparison.findings if finding.kind in LEADING]


def later_findings(comparison: Comparison) -> list[Finding]:
    """Return the other findings, and then each default that followed the data as one more."""
    findings = [finding for finding in comparison.findings if finding.kind not in LEADING]
    if comparison.finding("more_coins"):  # which has already said that the fit is poor
        findings = [finding for finding in findings if finding.kind != "poor_fit"]
    for setting, reason in comparison.defaults.items():
        if setting not in _IN_THE_ANSWER:
            findings.append(Finding(setting, reason))
    return findings


def all_findings(comparison: Comparison) -> list[Finding]:
    """Return the findings and defaults in one list, the leading ones first."""
    return leading_findings(comparison) + later_findings(comparison)


def finding_title(finding: Finding, words: Vocabulary) -> str:
    """Return a title such as "Poor fit"."""
    if finding.kind == "more_coins":
        return f"More {words.coin}s"
    if finding.kind == "rows_fit_no_coin":
        return "Rows that do not fit"
    if finding.kind == "rate_follows_tosses":
        return "Rates follow size"
    if finding.kind == "spread_added":
        return "Spread"
    if finding.kind == "labelled":
        return "Labels"
    return finding.kind.replace("_", " ").capitalize()


def remarks_on_findings(findings: Iterable[Finding], words: Vocabulary) -> list[Remark]:
    """Give each finding's message its title."""
    return [Remark(finding_title(finding, words), finding.message) for finding in findings]


def remarks_on_input(origin: Origin | None) -> list[Remark]:
    """Return what was noticed while the table was read."""
    if not origin:
        return []
    return [Remark("Input", note) for note in origin.notes]


def remarks_section(remarks: list[Remark]) -> list[Element]:
    """Return the remarks as one list, or nothing if there are none."""
    return [Remarks(remarks)] if remarks else []
