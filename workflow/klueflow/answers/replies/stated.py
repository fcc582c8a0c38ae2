"""Which of a reply's mentions is its answer.

The last answer that is stated as one counts. Failing that, one that opens the reply by itself, and
then the only one that the reply asserts. Mentions that are joined are one statement.
"""

import re
from dataclasses import dataclass
from typing import Any

from klueflow.answers.replies.mentions import Finder, Mention, plain
from klueflow.answers.replies.reply import NOT_OFFERED, TWO_ANSWERS, NoAnswerError, Reply

MARKER = re.compile(
    r"(?:(?<![가-힣])(?:최종 ?)?(?:정답|답변|답|결론|주제|분류|관계|평가|유사도|점수"
    r"|카테고리|레이블|라벨)['\"]?\s*(?:은|는|[을를] 고르자?면|[:=→]|[-=]>)"
    r"|\b(?:answer|label|topic|category|score|similarity|rating)['\"]?\s*"
    r"(?:is|would be|[:=→]|[-=]>))"
    r"(?:[\s:(\[\"'“‘]|바로|보기|option|choice|\bnot\b|\ban?\b(?= [a-z]))*$",
    re.IGNORECASE,
)
CLOSERS = r"[)\]\"'”’ ]*(?:점|번)?"
MARKER_AFTER = re.compile(
    CLOSERS + r"(?:[이가] ?(?:정답|답|맞)(?![이가은는] ?아|지 않|을까|일까|인가)"
    r"|is (?:the )?(?:correct|right|answer))"
)
JOINT = re.compile(
    r"[.)\]\"'”’ :]*(?:점)?(?:(?:[,/&~-]|또는|혹은|아니면|및|그리고|와|과|이나|나|이거나|거나|"
    r"\bor\b|\band\b) *)*[(\[\"'“‘ ]*"
)
DENIED_AFTER = re.compile(
    CLOSERS + r"(?:(?:이|가|은|는|도)? ?(?:정답|답)?[이가은는]? ?아[니닌닙님냐](?!면|오|요)"
    r"|[이가은는] ?없|[^.,\n]{0,12}?(?:수는? 없|어렵|힘들|제외|틀렸|틀린|오답|지 않)"
    r"|is(?:n't| not| wrong| incorrect))"
)
DENIED_BEFORE = re.compile(
    r"(?:(?:\bnot?|n't|\bnever|rather than|\bneither|\bnor) +(?:an? |the |be )?[(\"']?|\bnon-)$",
    re.IGNORECASE,
)
# What a sentence is about, or asks about, is not thereby its answer.
ONLY_DISCUSSED = re.compile(
    CLOSERS + r"(?:[은는도의] |[은는]$|[일인]까|인가|인지|이?라면|\?|(?:중|가운데)(?:에서?)?\b"
    r"|is\b(?! (?:the )?(?:correct|right|answer)))"
)
STANDS_ALONE = re.compile(CLOSERS + r"(?:/ ?5)?(?:입니다|이다|예요|이에요)?(?: *(?:[.,:;!\n(-]|$))")
OPENS_LINE = re.compile(r"(?:^|\n)[\s(\[\"'“‘-]*$")
LOOKED_AT = 80


@dataclass(frozen=True)
class Statement:
    values: set[Any]
    before: str
    after: str

    @property
    def is_denied(self) -> bool:
        return bool(DENIED_AFTER.match(self.after) or DENIED_BEFORE.search(self.before))

    @property
    def is_stated(self) -> bool:
        return bool(MARKER.search(self.before) or MARKER_AFTER.match(self.after))

    @property
    def is_asserted(self) -> bool:
        return not (self.is_denied or ONLY_DISCUSSED.match(self.after))

    @property
    def is_a_line(self) -> bool:
        return bool(OPENS_LINE.search(self.before) and STANDS_ALONE.match(self.after))


def stated_answer(reply: Reply, find: Finder) -> Any:
    as_json = reply.json_answer()
    text = plain(reply.text if as_json is None else as_json).strip()
    statements = _statements(text, find(text))
    # An option that is denied after it was stated is withdrawn.
    stated: set[Any] = set()
    for own in statements:
        if own.is_stated and own.is_asserted:
            stated = own.values
        elif own.is_denied and own.values == stated:
            stated = set()
    if stated:
        return _only(stated)
    denied = {value for own in statements if own.is_denied for value in own.values}
    asserted = [own for own in statements if own.is_asserted and not own.values & denied]
    lines = [own for own in asserted if own.is_a_line]
    if lines and not lines[0].before.strip(" ([\"'“‘-"):
        return _only(set().union(*(own.values for own in lines)))
    if (reply.is_cut and as_json is None) or not asserted:
        raise reply.lacks()
    values = set().union(*(own.values for own in asserted))
    return _only(values - {None} or values)


def _statements(text: str, mentions: list[Mention]) -> list[Statement]:
    groups: list[list[Mention]] = []
    for own in mentions:
        end = groups[-1][-1].end if groups else None
        if end is not None and (own.start < end or JOINT.fullmatch(text, end, own.start)):
            groups[-1].append(own)
        else:
            groups.append([own])
    # What follows a statement ends where the next begins, so that its denial is not borrowed.
    ends = [*(group[0].start for group in groups[1:]), len(text)]
    return [
        Statement(
            {own.value for own in group},
            ("…" if group[0].start > LOOKED_AT else "") + text[: group[0].start][-LOOKED_AT:],
            text[group[-1].end : end][:LOOKED_AT] + ("" if end == len(text) else "…"),
        )
        for group, end in zip(groups, ends, strict=False)
    ]


def _only(values: set[Any]) -> Any:
    if len(values) > 1:
        raise NoAnswerError(TWO_ANSWERS)
    if (value := next(iter(values))) is None:
        raise NoAnswerError(NOT_OFFERED)
    return value
