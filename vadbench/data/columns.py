"""Columns that change what a row of labels or scores means: its class, its split, and whether it counts at all."""

import re

from vadbench.data.spreadsheet import Sheet, words_of
from vadbench.errors import UserError

# Patterns of headings and cells, as `words_of` gives them.
_ANOMALY = r"(anomal\w*|abnormal\w*|outlier|incident|unusual)"
_KIND = r"(type|kind|category|tag|name|action|activity|behaviou?r|event|state|status)s?"
_NORMAL_HEADING = r"(is ?)?normal( flag)?"
_FLAG_HEADING = (
    rf"(is ?|has |true |frame |gt )?({_ANOMALY}|labels?|class|gt|ground ?truth|truth|target)( flag| label)?|y( true)?"
)
CLASS_HEADING = (
    rf"({_NORMAL_HEADING}|{_FLAG_HEADING}|(?!name)((event|action|label|class|{_ANOMALY}) )?({_KIND}|class|label)"
    r"|(class|label|category|type) (id|index))( [0-9]+)?"
)
SPLIT_HEADING = r"(data ?)?(split|set|subset|partition|phase|stage|mode)"
SWITCH_HEADING = r"(is )?(ignore|exclude|include|skip(ped)?|valid|invalid|use|keep|delete|pad(ded|ding)?|mask(ed)?)d?"
_NOTE_HEADING = (
    r"[0-9]*|(.* )?(notes?|comments?|remarks?|id|index|no|nr|number|row|count|cam|camera|scene|unnamed)( [0-9]+)?"
)

_YES, _NO = r"1( 0+)?|true|t|yes|y|x|wahr|ja|vrai|oui", r"0( 0+)?|false|f|no|n|falsch|nein|faux|non"
_NORMAL = rf"normaa?le?|正常|nominal|benign|(no|not|non) ?(an )?({_ANOMALY}|event)s?"
_DOUBT = r"false (alarm|positive)|fp|ignored?|excluded?|skip|rejected|deleted|invalid|unsure|uncertain|unclear|maybe"


def is_test_row(table: Sheet) -> list[bool]:
    """False where a column of splits puts the row in training or validation."""
    rows = [True] * len(table.lines)
    for column in table.others(SPLIT_HEADING):
        elsewhere = {cell for cell in set(table.columns[column]) if re.match(r"train|val|dev\b", words_of(cell))}
        rows = [row and cell not in elsewhere for row, cell in zip(rows, table.columns[column], strict=True)]
        if rows and not any(rows):
            raise UserError(f"{table.path}: the column '{column}' puts no row in the test split.")
    return rows


def is_abnormal(table: Sheet, column: str, row: int) -> bool | None:
    """What a column of classes says of a row. Any named kind of event is abnormal."""
    cell = table.columns[column][row]
    words, inverted = words_of(cell), bool(re.match(_NORMAL_HEADING, column))
    if not cell.strip("-"):
        return None
    if re.fullmatch(f"{_YES}|{_NO}", words) and not cell.startswith("-"):
        # Under `type` or `class id`, 0 may well be the first kind of event.
        if inverted or re.fullmatch(rf"({_FLAG_HEADING}|event)( [0-9]+)?", column):
            return bool(re.fullmatch(_YES, words)) != inverted
    elif re.fullmatch(rf"{_NORMAL}|normal (videos?|events?|frames?)|none|nothing|background|negative", words):
        return False
    elif re.fullmatch(_ANOMALY, words) or not (
        inverted or re.search(rf"\bnormal\b|^({_DOUBT}|ok|good|n a|[0-9 ]*)$", words)
    ):
        return True
    raise table.refusal(column, row, "does not say whether the row is normal. Write 'normal' or 'abnormal'")


def is_flag(table: Sheet, column: str, row: int) -> bool:
    """Whether the cell gives a verdict, and not the name of an event."""
    return bool(re.fullmatch(f"{_YES}|{_NO}|{_ANOMALY}", words_of(table.columns[column][row])))


def refuse_unread(table: Sheet, column: str, rows: list[int]) -> None:
    """Stop at a column that is not read, if it seems to set some of these rows apart."""
    values = {words_of(table.columns[column][row]) for row in rows}
    is_switch = re.fullmatch(SWITCH_HEADING, column) or all(re.fullmatch(f"|{_YES}|{_NO}", v) for v in values)
    if any(re.fullmatch(rf"{_NORMAL}|{_DOUBT}|train(ing)?", value) for value in values) or (
        is_switch and len(values) > 1 and not re.fullmatch(_NOTE_HEADING, column)
    ):
        raise UserError(
            f"{table.path}: the column '{column}' seems to say which rows count. Name it 'label' if it tells normal "
            "from abnormal, or else remove it, with the rows that should not count."
        )
