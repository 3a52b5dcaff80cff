"""Calibration with no workspace: from two lists, or from one table."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from judgetrust.api.view import View
from judgetrust.calibration.calibrate import rank
from judgetrust.calibration.direct import calibrate_pairs
from judgetrust.calibration.summary import Calibration
from judgetrust.formats.cells import BadValueError
from judgetrust.formats.columns import require_column, with_nested
from judgetrust.formats.documents import plain
from judgetrust.formats.grids import no_rows
from judgetrust.formats.ratings import Scale, Threshold, threshold_for
from judgetrust.formats.tables import TableSource, open_table
from judgetrust.records.answers import VerdictAnswer, YesNo
from judgetrust.records.errors import JudgetrustError, quoted
from judgetrust.reporting.blocks import Block
from judgetrust.reporting.calibration import describe_calibration
from judgetrust.reporting.importing import describe_agreement


class CalibrationView(View, Calibration):
    def blocks(self) -> Sequence[Block]:
        return describe_calibration(self)


@dataclass(frozen=True, kw_only=True)
class Agreement:
    # The safest judge first.
    calibrations: list[Calibration]
    notes: list[str]


class AgreementView(View, Agreement):
    def blocks(self) -> Sequence[Block]:
        return describe_agreement(self.calibrations, self.notes)

    def rows(self) -> Sequence[object]:
        return self.calibrations

    def to_dict(self) -> dict[str, Any]:
        return {"calibrations": super().to_dict()["calibrations"]}


def calibrate(
    human: Iterable[Any],
    judge: Iterable[Any],
    *,
    random_sample: bool = False,
    passes_on: YesNo = "yes",
    threshold: float | None = None,
) -> CalibrationView:
    """Whether to believe a judge, from its verdicts and people's labels on the same results.

    Give two lists, arrays or Series of booleans or words. A missing value is no label in
    `human`, and a judge error in `judge`. Only labels that were drawn at random
    (`random_sample=True`) can make a judge trusted. `threshold` turns scores into answers.
    """
    _check_passes_on(passes_on)
    labels = _answers(human, "human", Scale(passes_on, option="human=(scores >= N)"))
    verdicts = _answers(
        judge, "judge", Scale(passes_on, threshold_for(threshold, ""), "threshold=N")
    )
    if len(labels) != len(verdicts) or not labels:
        raise JudgetrustError(
            f"`human` has {len(labels):,} values and `judge` has {len(verdicts):,}. Give one of "
            "each for every result, with None in `human` where there is no label."
        )
    indexes: list[Any] = [getattr(each, "index", None) for each in (human, judge)]
    if all(hasattr(index, "equals") for index in indexes) and not indexes[0].equals(indexes[1]):
        raise JudgetrustError(
            "The two Series have different indexes, so their rows may not be the same results. "
            "Line them up first: human.reindex(judge.index)."
        )
    calibration = calibrate_pairs(
        Counter(zip(labels, verdicts, strict=True)),
        judge=_series_name(judge, "judge"),
        dimension=_series_name(human, "human"),
        random_sample=random_sample,
        passes_on=passes_on,
    )
    return CalibrationView.of(calibration)


def agree(
    source: TableSource,
    *,
    human: str,
    judge: str | Sequence[str],
    random_sample: bool = False,
    passes_on: YesNo = "yes",
    threshold: Threshold = None,
    means: Mapping[str, str] | None = None,
    worksheet: str | None = None,
) -> AgreementView:
    """As `calibrate`, for columns of a file or a DataFrame.

    Several judges are rivals: the best of many needs more proof than one alone. One `threshold`
    is for the judges' columns; a mapping gives any column its own.
    """
    _check_passes_on(passes_on)
    names = [human, *([judge] if isinstance(judge, str) else judge)]
    table = with_nested(open_table(source, names, worksheet=worksheet), names)
    labeller, *judges = columns = list(dict.fromkeys(require_column(table, n) for n in names))
    if not judges:
        raise JudgetrustError("Name one column with --human, and another with --judge.")
    own = {k: v for k, v in threshold.items() if k} if isinstance(threshold, Mapping) else None
    option = f"--threshold {labeller}=N"
    words = Scale(passes_on, means=means or {})
    scales = [(labeller, replace(words, threshold=threshold_for(own, labeller), option=option))]
    scales += [(name, replace(words, threshold=threshold_for(threshold, name))) for name in judges]
    rows: Counter[tuple[VerdictAnswer | None, ...]] = Counter()
    for number, row in table.rows():
        answers = []
        for column, scale in scales:
            try:
                answers.append(scale.answer(row.get(column)))
            except BadValueError as error:
                raise JudgetrustError(f"{table.place(number)}, {quoted(column)}: {error}") from None
        rows[tuple(answers)] += 1
    if not rows:
        raise no_rows(table.source)
    for column, scale in scales:
        scale.check_threshold(column, threshold)
    calibrations = []
    for place, column in enumerate(columns[1:], 1):
        pairs: Counter[tuple[VerdictAnswer | None, VerdictAnswer | None]] = Counter()
        for said, count in rows.items():
            pairs[said[0], said[place]] += count
        calibrations.append(
            calibrate_pairs(
                pairs,
                judge=column,
                dimension=labeller,
                random_sample=random_sample,
                passes_on=passes_on,
                rivals=len(judges),
            )
        )
    return AgreementView(calibrations=sorted(calibrations, key=rank), notes=list(table.notes))


def _answers(values: Any, name: str, scale: Scale) -> list[VerdictAnswer | None]:
    is_list = isinstance(values, Iterable) and not isinstance(values, str | bytes | Mapping | set)
    if not is_list or getattr(values, "ndim", 1) != 1:
        raise JudgetrustError(
            f"`{name}` must be a list, an array or a Series, with one value for each result."
        )
    answers = []
    for place, value in enumerate(values.tolist() if hasattr(values, "tolist") else values):
        try:
            answers.append(scale.answer(plain(value)))
        except BadValueError as error:
            raise JudgetrustError(f"{name}[{place}]: {error}") from None
    return answers


def _series_name(values: object, default: str) -> str:
    name = getattr(values, "name", None)
    return name if isinstance(name, str) else default


def _check_passes_on(passes_on: str) -> None:
    if passes_on not in ("yes", "no"):
        raise JudgetrustError(f"passes_on is {quoted(passes_on)}. Write 'yes' or 'no'.")
