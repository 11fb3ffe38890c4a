"""Which waiting proposals a start must look at, since their signers may have changed."""

import inspect
import re
from types import CodeType, FunctionType

from sqlalchemy import Connection, select

from stepsign.core.actors import NAMED
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.hashing import fingerprint
from stepsign.store.tables.system import FOR_A_ROLE, waiting


def signing_rules(process: ConfiguredProcess) -> str:
    """A fingerprint of the settings and of each step's signers. A needless change does no harm."""
    seen: set[object] = set()

    def describe(value: object) -> object:
        if isinstance(value, set | frozenset):
            return sorted(map(repr, value))
        if isinstance(value, CodeType):
            return [value.co_code.hex(), value.co_names, [describe(c) for c in value.co_consts]]
        if isinstance(value, FunctionType) and value not in seen:
            seen.add(value)
            used = inspect.getclosurevars(value)
            named = sorted({**used.globals, **used.nonlocals}.items())
            values = [value.__code__, *(value.__defaults__ or ()), *(each for _, each in named)]
            return [describe(each) for each in values]
        return re.sub(r" at 0x\w+", "", repr(value))  # an address differs at each start

    signers = {
        step: [[s.role, describe(s.when), describe(s.person), s.if_field] for s in signers]
        for step, signers in process.signers.items()
    }
    return fingerprint([describe(process.settings), signers])


def cases_to_review(connection: Connection, process: ConfiguredProcess, changed: bool) -> list[str]:
    query = select(waiting.c.case_id).filter_by(awaits="signature", process=process.name)
    query = query.where(FOR_A_ROLE)  # so that its index is used
    if not changed:
        # A replica with the old rules may have proposed something since the last review.
        signing = process.signing_roles | process.escalation_roles | {NAMED}
        query = query.where(waiting.c.role.not_in(signing))
    return list(connection.scalars(query.distinct().order_by(waiting.c.case_id)))
