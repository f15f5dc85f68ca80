"""A model's structure, as columns of units from its inputs to its outputs."""

from collections.abc import Sequence
from itertools import pairwise

from bmllint.core.formatting import format_count, truncate_text
from bmllint.model.parameters import PipelineStage
from bmllint.reports.markup import HtmlContent, render_list, render_tag

_MAX_STAGES = 9
_MAX_UNITS = 5
_COLUMN_WIDTH, _UNIT_SPACING, _CENTER_Y, _HEIGHT = 124, 17, 46, 128


def render_diagram(stages: Sequence[PipelineStage]) -> HtmlContent:
    """Return an SVG drawing of `stages`, and a list that replaces it on narrow screens."""
    if len(stages) > _MAX_STAGES:
        keep = _MAX_STAGES // 2
        skipped = PipelineStage(format_count(len(stages) - 2 * keep, "more step"), "not drawn", None)
        stages = [*stages[:keep], skipped, *stages[-keep:]]
    columns = [
        (_COLUMN_WIDTH * index + _COLUMN_WIDTH // 2, _compute_unit_positions(stage))
        for index, stage in enumerate(stages)
    ]
    links = [
        f"M{x0} {y0}L{x1} {y1}"
        for ((x0, left), (x1, right)), stage in zip(pairwise(columns), stages[1:])
        for y0 in left
        for y1 in right
        if stage.is_dense or y0 == y1 or left != right
    ]
    parts = [render_tag("path", d="".join(links))]
    for (x, heights), stage in zip(columns, stages):
        units = [render_tag("circle", cx=x, cy=y, r=6) for y in heights]
        if _is_abridged(stage):
            units += [render_tag("circle", cx=x, cy=_CENTER_Y + offset, r=1, class_="dot") for offset in (-4, 0, 4)]
        title = render_tag("text", truncate_text(stage.title, 24), x=x, y=_HEIGHT - 22)
        detail = render_tag("text", stage.detail, x=x, y=_HEIGHT - 7, class_="detail")
        parts.append(render_tag("g", units, title, detail, class_="learned" if stage.is_dense else None))
    width = _COLUMN_WIDTH * len(stages)
    label = "Structure: " + ", then ".join(stage.title for stage in stages)
    box = f"0 0 {width} {_HEIGHT}"
    return [
        render_tag("svg", parts, viewBox=box, width=width, role="img", aria_label=label, class_="diagram"),
        render_list((f"{stage.title}{f' ({stage.detail})' * bool(stage.detail)}" for stage in stages), "steps"),
    ]


def _is_abridged(stage: PipelineStage) -> bool:
    return stage.size is None or not 1 <= stage.size <= _MAX_UNITS


def _compute_unit_positions(stage: PipelineStage) -> list[int]:
    if stage.size is None or _is_abridged(stage):
        return [_CENTER_Y + _UNIT_SPACING * index for index in (-2, -1, 1, 2)]
    return [_CENTER_Y + _UNIT_SPACING * (2 * index + 1 - stage.size) // 2 for index in range(stage.size)]
