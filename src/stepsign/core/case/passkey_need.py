"""Whether a waiting proposal can be approved only with a passkey."""

from collections.abc import Iterator

from stepsign.core.case.state import CaseState, Submission
from stepsign.core.case.view import Case, StepContext
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.register import Register
from stepsign.core.definition.steps import StepSpec
from stepsign.core.passkeys.keys import Afterwards
from stepsign.core.passkeys.rule import Rule
from stepsign.core.schema.fields import as_model
from stepsign.values import Money

_TOTALS = ("payable", "total", "gross")


def needs_passkey(process: ConfiguredProcess, case: CaseState, key: str, recorded: Rule) -> bool:
    """By this server's rule, or by the `recorded` one, which another replica may have set."""
    proposal = case.position.open[key].proposal
    assert proposal
    proposed = proposal.submission
    return any(
        rule.covers(proposed.result) or rule.covers(_total(process, case, key, proposed))
        for rule in {process.signing, recorded}
        if rule.signing == "passkey"
    )


def afterwards(spec: StepSpec) -> Afterwards:
    return "effect" if spec.effect else "status" if spec.on_finish else "nothing"


def _total(
    process: ConfiguredProcess, case: CaseState, key: str, proposed: Submission
) -> list[str]:
    """The parts of what is at stake, which the result need not add up. Empty if it is unknown."""
    if isinstance(process.definition, Register):  # beside a small amount may be a bank account
        return []
    try:
        return [str(part) for part in _parts(process, case, process.step(key), proposed)]
    except Exception:  # of the process's own summary
        return []


def _parts(
    process: ConfiguredProcess, case: CaseState, spec: StepSpec, proposed: Submission
) -> Iterator[Money]:
    result = as_model(spec.proposed, proposed.result)
    if spec.summary:
        context = StepContext(by=proposed.by, files=list(proposed.files), spec=spec)
        if amount := spec.summary(Case(process, case, proposed.at, context), result).amount:
            yield amount
        return
    amounts = {name: value for name, value in result if isinstance(value, Money)}
    total = next((name for name in _TOTALS if name in amounts), None)
    yield from [amounts[total]] if total else amounts.values()
