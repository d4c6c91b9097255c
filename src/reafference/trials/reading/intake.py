"""The guards and the preparation that every table goes through, in order."""

import warnings

from reafference.errors import InputError
from reafference.trials.columns import kind_of, responses_of
from reafference.trials.evidence import feedback, order, sessions, subjects, targets
from reafference.trials.evidence.samples import refuse_samples
from reafference.trials.evidence.view import View
from reafference.trials.guards import table_guards
from reafference.trials.guards.sign_guard import check_sign
from reafference.trials.preparation import prepare
from reafference.trials.preparation.cursor import add_cursor
from reafference.trials.preparation.deleted_trials import restore_gaps
from reafference.trials.reading import file_order, renumbering
from reafference.trials.reading.assemble import Assembled
from reafference.trials.reading.roles import settle
from reafference.trials.reading.study_file import Study
from reafference.trials.validate import check_cells, put_in_order


def take_in(reading: Assembled, study: Study) -> None:
    """Validate, guard and prepare the table in place, and add to its notes what was done."""
    refuse_samples(reading.table, reading.source, reading.keep)
    _check(reading, study)
    if kind_of(reading.table) == "reach":
        _guard_reaches(reading, study)
        _prepare(reading, study)
    elif wrong := study.model_fields_set & {"baseline", "cycle", "adaptation_positive"}:
        raise InputError(f"{reading.source}: `{min(wrong)}` is for tables of reaches. Remove it.")
    if "buttons" not in study.trust:
        table_guards.few_reports(reading)


def warn_of_sign(reading: Assembled, study: Study) -> None:
    """The last guard, as it leaves out the responses that are masked."""
    if "sign" not in study.trust and kind_of(reading.table) == "reach":
        for warning in check_sign(reading):
            warnings.warn(warning, stacklevel=5)
            reading.notes.append(warning)


def _check(reading: Assembled, study: Study) -> None:
    """Find whose each trial is and when it came, and validate the table."""
    table = reading.table
    if "group" in table and "subject" in table and 0 < table["group"].count() < len(table):
        # A group may be written once for each person, and an experiment may have none.
        group = table.groupby("subject", dropna=False, observed=True)["group"].ffill()
        if group.hasnans:
            group = group.astype(object).astype(str).mask(group.isna(), "none")
        table["group"] = group
    settle(reading, study, subjects.person)
    if "ids" not in study.trust:
        table_guards.respelled_people(reading)
        table_guards.changing_group(reading)
    table_guards.undeclared_perturbation(reading)
    if file_order.order_matters(table):
        settle(reading, study, sessions.named_session, order.order)
        if "order" not in study.trust:
            reading.notes += file_order.check_file_order(reading, reading.batches, reading.ordered)
            file_order.check_session_order(reading, reading.ruled)
        settle(reading, study, sessions.unnamed_session)

    # A copy from before a missing subject is filled in.
    view = View(table.copy(deep=False), reading.stated, keep=reading.keep)
    ids = table["subject"].nunique() if "subject" in table and "group" in table else None
    check_cells(reading)
    reading.notes += renumbering.close_up_screens(reading)
    ruled = any(rule.trials and not rule.where for part in study.parts() for rule in part.rule)
    reading.notes += renumbering.number_through_blocks(reading, view, ruled)
    put_in_order(reading)
    if ids and reading.table["subject"].nunique() > ids:
        reading.notes.append("Ids recur across groups, so people are named group/subject.")
    if "ids" not in study.trust:
        table_guards.repeated_trials(reading)
    if "sentinel" not in study.trust:
        table_guards.sentinels(reading, study.in_degrees)


def _guard_reaches(reading: Assembled, study: Study) -> None:
    if "feedback" not in study.trust:
        table_guards.clamp_at_zero(reading)
    if "targets" not in study.trust:
        table_guards.numbered_targets(reading)
    if study.in_degrees and "radians" not in study.trust:
        table_guards.radians(reading)
    settle(reading, study, targets.target_jump, targets.target)
    if study.in_degrees and "offset" not in study.trust:
        table_guards.offset_hand(reading)


def _prepare(reading: Assembled, study: Study) -> None:
    notes = reading.notes
    notes += prepare.wrap_angles(reading.table) if study.in_degrees else []
    prepare.wrap_targets(reading.table)
    notes += prepare.undo_alignment(reading, study.adaptation_positive)
    if reading.partial_feedback:
        settle(reading, study, feedback.feedback)
    if study.gaps != "ignore" and responses_of(reading.table):
        table_guards.late_start(reading)
        notes += restore_gaps(reading, study.gaps == "previous", reading.numbering)
    notes += add_cursor(reading, study)
    if study.baseline:
        notes += prepare.subtract_baseline(reading, study.baseline)
    if study.cycle:
        notes += prepare.number_cycles(reading, study.cycle)
