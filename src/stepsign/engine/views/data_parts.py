"""What a caller is told about a case: one data part for each open step."""

from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, partial
from urllib.parse import quote, urlencode

from pydantic_core import to_jsonable_python

from stepsign.core import permissions, visibility
from stepsign.core.actors import NAMED
from stepsign.core.case.attachments import last_answer, unnamed
from stepsign.core.case.signatures import missing_roles, role_and_person
from stepsign.core.case.state import (
    CaseState,
    Draft,
    EffectRun,
    OpenStep,
    Proposal,
    Signature,
    step_of,
)
from stepsign.core.case.view import Case, StepContext
from stepsign.core.commands.addressing import effective_step, lacks_preview
from stepsign.core.commands.next_pass import startable
from stepsign.core.definition.configured import ConfiguredProcess
from stepsign.core.definition.forms import form_schema
from stepsign.core.definition.free_text import FreeText, currency_shown, file_place
from stepsign.core.definition.steps import StepSpec
from stepsign.core.errors import Problem
from stepsign.core.files import by_name
from stepsign.core.hashing import Json, is_shallow
from stepsign.core.named_people import Unfit
from stepsign.core.schema.fields import file_list, layout_of
from stepsign.engine.messages import Outcome
from stepsign.engine.views.letters import letters_of


def open_parts(outcome: Outcome, base_url: str) -> list[Json]:
    """Forms stand before sign-offs. A refusal goes with the step that it was meant for."""
    process = outcome.process
    open_steps = outcome.case.position.open
    parts: dict[str, Json] = {}
    items_of = cache(partial(visibility.items, process, outcome.case))
    for name in sorted(
        open_steps,
        key=lambda n: (
            open_steps[n].working,
            bool(open_steps[n].proposal),
            process.numbers[step_of(n)],
        ),
    ):
        spec, open_step = effective_step(process, outcome.case, name), open_steps[name]
        if open_step.working:
            parts[name] = {"type": "working", **_awaited(process, outcome.case, spec, base_url)}
        elif open_step.proposal:
            parts[name] = _signoff(outcome, name, open_step.proposal, base_url)
        else:
            parts[name] = _form(outcome, spec, open_step)
        if unfit := outcome.unfit.get(name):
            parts[name]["notice"] = _how_to_go_on(outcome, unfit[0], base_url)
        if open_step.shown is not None and not open_step.run:
            parts[name]["preview"] = open_step.shown
        if (shown := open_step.preview) and not (open_step.run or open_step.proposal):
            noted = {"warnings": shown.warnings, "preview_files": shown.files}
            parts[name] |= {key: to_jsonable_python(held) for key, held in noted.items() if held}
        if (held := open_step.proposal or open_step.run) and (said := approvals(held.signatures)):
            parts[name]["approvals"] = said
        if open_step.hidden:
            parts[name]["hidden"] = True
        if spec.each:
            index = open_step.round - outcome.case.position.items[spec.name].first_round
            parts[name]["item"] = _item(items_of(spec.name), index)
        parts[name]["show"] = [shown.name for shown in spec.show]
        parts[name]["step"] = step_label(process, spec.name) | {"round": open_step.round}
    if following := startable(process, outcome.case):
        next(iter(parts.values()))["next_round"] = following.name
    if parts and (letters := letters_of(outcome.case)):
        next(iter(parts.values()))["letters"] = letters
    if outcome.problems and parts:
        sent = outcome.sent or {}
        meant = _meant(list(parts.values()), sent)
        part = meant or next(iter(parts.values()))
        part["errors"] = [asdict(problem) for problem in outcome.problems]
        mistaken = any(problem.code == "wrong_step" for problem in outcome.problems)
        if "form" in part and not mistaken and (meant or len(parts) == 1):
            part["form_data"] |= _known(sent, part["form"])
    return list(parts.values())


def approvals(signatures: Iterable[Signature]) -> list[Json]:
    """Those that came with a comment."""
    return [{"by": each.by, "comment": each.comment} for each in signatures if each.comment]


def approvals_in(case: CaseState) -> list[Json]:
    """Of every finished or open step, with its name and round. Those of open steps are last."""
    signed = [(entry.step, entry.round, entry.signatures) for entry in case.standing]
    for key, step in case.position.open.items():
        if held := step.proposal or step.run:
            signed.append((step_of(key), step.round, held.signatures))
    return [
        {"step": step, "round": round} | approval
        for step, round, signatures in signed
        for approval in approvals(signatures)
    ]


def _how_to_go_on(outcome: Outcome, unfit: Unfit, base_url: str) -> str:
    query = urlencode({"leaver": unfit.person, "case": outcome.case.id})
    return outcome.process.catalogue.text(
        "{reason} An admin can give this to someone else: {url}",
        reason=unfit.reason,
        url=f"{base_url}/hand-over?{query}",
    )


def step_label(process: ConfiguredProcess, name: str) -> Json:
    title = process.texts.step(name).title
    return {"name": name, "number": process.numbers[name], "of": len(process.steps), "title": title}


def way_of(process: ConfiguredProcess, spec: StepSpec) -> Json:
    """What a caller is to do at a step, for the lists of a process's steps."""
    if spec.event or not (spec.gate or spec.name in process.people_only):
        return {"trigger": "none", "action": "wait"}
    return {"trigger": spec.trigger, "action": spec.verb}


def _meant(parts: list[Json], sent: Json) -> Json | None:
    """The one part that a message names, by its step or its item's round."""
    step, round = sent.get("step"), sent.get("round")
    found = [part for part in parts if step in (None, part["step"]["name"])]
    if len(found) > 1:
        found = [
            part for part in found if "item" in part and str(part["step"]["round"]) == str(round)
        ]
    return found[0] if len(found) == 1 else None


def _item(listed: list[object], index: int) -> Json:
    item: Json = {"number": index + 1}
    if index < len(listed):
        item["value"] = to_jsonable_python(listed[index], fallback=str)
    return item


def _awaited(process: ConfiguredProcess, case: CaseState, spec: StepSpec, base_url: str) -> Json:
    """What a step waits for that waits for no caller."""
    step, text = case.position.open[spec.key], process.catalogue.text
    if step.hidden:
        return {"progress": text("The contents of this step are hidden from you.")}
    if step.event_key is not None:
        url = f"{base_url}/events/{process.name}/{spec.name}/{quote(step.event_key, safe='')}"
        progress = text("Waits for an event from the role {role}.", role=spec.role)
        return {"progress": progress, "event": {"url": url, "role": spec.role}}
    if step.due and spec.until:
        due = step.due.astimezone(process.timezone)
        return {"progress": text("Waits until {moment}.", moment=due), "until": due.isoformat()}
    if step.run and (child := step.run.child):
        progress = text("Waits for the case {id}.", id=child)
        return {"progress": progress, "child": {"case_id": child, "process": spec.child.name}}
    return {"progress": step.run.note if step.run else ""}


def _form(outcome: Outcome, spec: StepSpec, open_step: OpenStep) -> Json:
    process, case = outcome.process, outcome.case
    stage = process.stage_of[spec.name]
    repeated = (
        open_step.round > 1
        or spec.each is not None
        or any(b.first <= stage <= b.last for b in process.repeats)
    )
    form = form_schema(process, spec, repeated)
    view = Case(process, case, case.updated_at, StepContext(spec=spec))
    instructions = [process.texts.step(spec.name).instructions]
    hidden = open_step.hidden
    if spec.hint and not hidden:
        instructions.append(spec.hint(view))
    part: Json = {
        "type": "form",
        "form": form,
        "form_data": {"step": spec.name} | ({"round": open_step.round} if repeated else {}),
        "instructions": "\n".join(filter(None, instructions)) or form["title"],
        "field_order": form["propertyOrder"],
        "trigger": spec.trigger,
        "action": spec.verb,
    }
    if spec.form_data and not (hidden or open_step.run):
        part["form_data"] |= _known(to_jsonable_python(spec.form_data(view)), form)
    if open_step.person:
        part["person"] = case.in_place_of(open_step.person)
    if invited := [case.in_place_of(name) for name in open_step.invited]:
        part |= {"invited": invited} | ({"person": invited[0]} if open_step.invited_only else {})
    if spec.role and not open_step.invited_only:
        part["role"] = spec.role
    if permissions.is_for_people(process, spec) or open_step.invited_only:
        part["people_only"] = True
    if spec.search and not hidden:
        search = spec.search(view)
        part["search"] = {"query": search.query, "targets": list(search.targets)}
    if open_step.failure:
        part["errors"] = [asdict(problem) for problem in open_step.failure]
    if open_step.run:
        part |= _interruption(open_step.run, view)
    elif lacks_preview(spec, open_step):
        part["instructions"] = view.text(
            "Release the step to fetch what it shows again, or cancel the case."
        )
        if open_step.preview:
            part["errors"] = [asdict(Problem("", "failed", open_step.preview.error))]
    elif open_step.returned:
        part["sent_back"] = {"by": open_step.returned.by, "comment": open_step.returned.comment}
        if open_step.returned.rejected:
            part["sent_back"]["rejected"] = True
        part["form_data"] |= _known(by_name(open_step.returned.answer), form)
    if spec.free_text and not open_step.run:
        _add_draft(part, spec, spec.free_text, open_step, view)
    if not open_step.run:
        _add_files(part, spec, last_answer(open_step))
    return part


def _add_files(part: Json, spec: StepSpec, last: Draft) -> None:
    """The form names the kept files, so that an answer which is sent as it stands keeps them."""
    if last.files:
        part["files"] = to_jsonable_python(last.files)
        layout, values = layout_of(spec.form), part["form_data"]
        if (name := file_list(layout)) and (loose := unnamed(layout, last)):
            listed = values.get(name)
            values[name] = [*(listed if isinstance(listed, list) else ()), *(f.name for f in loose)]


def _add_draft(
    part: Json, spec: StepSpec, option: FreeText, open_step: OpenStep, view: Case
) -> None:
    part["free_text"] = True
    if draft := open_step.draft:
        place = file_place(spec.form)
        attached = {place: draft.files[0].name} if place and len(draft.files) == 1 else {}
        address = {k: v for k, v in part["form_data"].items() if k in ("step", "round")}
        part["form_data"] = address | _known(attached | by_name(draft.values), part["form"])
        part["missing"] = [asdict(problem) for problem in draft.wanted]
    if currency := currency_shown(option, part["form_data"], view.conventions):
        part["currency"] = currency
        bare = view.text("An amount with no currency is in {currency}.", currency=currency)
        part["instructions"] += f"\n{bare}"


def _interruption(run: EffectRun, view: Case) -> Json:
    if run.status == "asking":
        return {"instructions": run.note}
    instructions = view.text("Release the step to try the same again, or cancel the case.")
    if run.status == "in_doubt":
        instructions = view.text(
            "This may or may not have taken effect, and is not safe to repeat. An admin must find "
            "out, and say so in the inbox. Its key was {key}.",
            key=run.key,
        )
    return {"instructions": instructions, "errors": [asdict(Problem("", run.status, run.note))]}


def _signoff(outcome: Outcome, step: str, proposal: Proposal, base_url: str) -> Json:
    submission, missing = proposal.submission, list(map(role_and_person, missing_roles(proposal)))
    part: Json = {
        "type": "signoff",
        "digest": proposal.digest,
        "roles": [role for role, _ in missing],
        "proposal": submission.result,
        "answer": submission.answer,
        "proposed_by": asdict(submission.by),
        "files": to_jsonable_python(submission.files),
        "warnings": [asdict(warning) for warning in submission.warnings],
        "signed_by": [signature.by for signature in proposal.signatures],
        "url": f"{base_url}/inbox/{outcome.case.id}/{step}",
    }
    if people := [outcome.case.in_place_of(person) for _, person in missing if person]:
        part["people"] = people
    lacking = (role_and_person(each)[0] for each in outcome.unsignable.get(step, ()))
    if roles := [role for role in lacking if role != NAMED]:
        commands = "; ".join(f"stepsign user add NAME --role {role}" for role in roles)
        part["notice"] = outcome.process.catalogue.text(
            "Too few people are eligible to sign. An admin can add one: {commands}",
            commands=commands,
        )
    return part


def _known(values: Json, form: Json) -> Json:
    """Form clients fail on a value that has no field."""
    return {
        name: value
        for name, value in values.items()
        if name in form["properties"] and name not in ("step", "round") and is_shallow(value)
    }
