"""The findings that a fit raises."""

import bayes_coins as bc


def kinds(rounds, mixture=None, method="em", **options):
    result = bc.compare(rounds, mixture, method=method, engine="gibbs", seed=1, **options)
    return {finding.kind for finding in result.findings}


def findings(rounds, mixture=None):
    result = bc.compare(rounds, mixture, method="em")
    return {finding.kind: finding.message for finding in result.findings}
