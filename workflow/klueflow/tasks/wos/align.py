"""The model sees the end of the dialogue so far and predicts how the turn changes each slot.

A change is (slot, action, first, second): a value's index for CHOOSE, two token positions for
COPY, hour and minute for CLOCK.
"""

import re
from collections import defaultdict
from enum import IntEnum

from klueflow.base.files import Record
from klueflow.base.shapes import Line
from klueflow.systems.encoder.tokenization.aligner import Aligner, confidence
from klueflow.systems.encoder.tokenization.offsets import OffsetTokenizer, encoder_input
from klueflow.tasks.wos.spec import SLOTS, parse_state

CLOCK_TIME = re.compile(r"([01][0-9]|2[0-4]):([0-5][0-9])")
PLACE_SLOTS = ("이름", "출발지", "도착지")


class Role(IntEnum):
    """Where a token lies in the dialogue."""

    SPECIAL = 0
    EARLIER = 1
    LAST_REPLY = 2
    THIS_TURN = 3


class Action(IntEnum):
    """What a turn can do to one slot."""

    KEEP = 0
    CLEAR = 1
    # A value that the slot had in training; dontcare, yes and no are among these.
    CHOOSE = 2
    # Text from the dialogue.
    COPY = 3
    # An hour and a minute, since "오후 6시 반" is stored as 18:30.
    CLOCK = 4


def squeezed(text: str) -> str:
    return "".join(text.split())


class WosAligner(Aligner):
    def __init__(self, settings: Record, vocabulary: Record) -> None:
        super().__init__(settings, vocabulary)
        self.value_ids = {value: i for i, value in enumerate(vocabulary["values"])}
        self.spellings = {squeezed(value): value for value in vocabulary["values"]}

    @classmethod
    def build_vocabulary(cls, train_rows: list[Record], settings: Record) -> Record:
        """Values come from training states, so a source without an ontology gives the same."""
        seen: dict[str, set[str]] = {slot: {"dontcare"} for slot in SLOTS}
        for row in train_rows:
            for slot, value in parse_state(row["state"]).items():
                if not CLOCK_TIME.fullmatch(value):
                    seen[slot].add(value)
        values = sorted(set().union(*seen.values()))
        choices = [sorted(map(values.index, seen[slot])) for slot in SLOTS]
        return {
            "slots": list(SLOTS),
            "values": values,
            "choices": choices,
            "actions": [action.name for action in Action],
            "roles": [role.name for role in Role],
        }

    @classmethod
    def texts(cls, row: Record) -> list[str]:
        """The turn and the reply before it, so that each utterance counts once."""
        return list(row["utterances"][-2:])

    def encode(self, row: Record, tokenizer: OffsetTokenizer) -> Record:
        *history, utterance = row["utterances"]
        earlier, turn = tokenizer.split(" ".join(history)), tokenizer.split(utterance)
        earlier_length = len(earlier) if history else 0
        room = tokenizer.room(self.settings["max_length"], segments=2)
        turn_kept = range(len(turn))[-room:]
        earlier_kept = range(max(earlier_length - room + len(turn_kept), 0), earlier_length)
        window = tokenizer.window(
            [earlier.ids[i] for i in earlier_kept], [turn.ids[i] for i in turn_kept]
        )

        spans, roles = [(0, 0)] * len(window.ids), [Role.SPECIAL] * len(window.ids)
        reply_start = len(earlier.text) - len(history[-1]) if history else 0
        for position, token in enumerate(earlier_kept, window.starts[0]):
            spans[position] = earlier.spans[token]
            roles[position] = Role.LAST_REPLY if spans[position][0] >= reply_start else Role.EARLIER
        shift = len(earlier.text) + 1
        for position, token in enumerate(turn_kept, window.starts[1]):
            spans[position] = (shift + turn.spans[token][0], shift + turn.spans[token][1])
            roles[position] = Role.THIS_TURN
        return encoder_input([window], cut=earlier_length + len(turn) > room) | {
            "dialogue_id": row["dialogue_id"],
            "text": f"{earlier.text} {utterance}",
            "span_starts": [start for start, _ in spans],
            "span_ends": [end for _, end in spans],
            "copyable": [start < end for start, end in spans],
            "roles": [int(role) for role in roles],
        }

    def targets(self, row: Record, feature: Record) -> Record:
        before, after = parse_state(row["previous_state"]), parse_state(row["state"])
        changes = [
            self._change(index, after.get(slot), feature)
            for index, slot in enumerate(SLOTS)
            if before.get(slot) != after.get(slot)
        ]
        return {"changes": [change for change in changes if change]}

    def _change(self, slot: int, value: str | None, feature: Record) -> list[int] | None:
        """None where the head has no way to produce the value."""
        if value is None:
            return [slot, int(Action.CLEAR), 0, 0]
        if time := CLOCK_TIME.fullmatch(value):
            return [slot, int(Action.CLOCK), int(time[1]), int(time[2])]
        choosable = self.value_ids.get(value) in self.vocabulary["choices"][slot]
        prefers_copy = SLOTS[slot].endswith(PLACE_SLOTS) or not choosable
        if prefers_copy and (positions := self._last_mention(value, feature)):
            return [slot, int(Action.COPY), *positions]
        return [slot, int(Action.CHOOSE), self.value_ids[value], 0] if choosable else None

    def _last_mention(self, value: str, feature: Record) -> tuple[int, int] | None:
        copyable = [p for p, allowed in enumerate(feature["copyable"]) if allowed]
        firsts = {feature["span_starts"][p]: p for p in reversed(copyable)}
        lasts = {feature["span_ends"][p]: p for p in copyable}
        any_spacing = r"\s*".join(map(re.escape, squeezed(value)))
        for match in reversed(list(re.finditer(any_spacing, feature["text"]))):
            on_token_edges = match.start() in firsts and match.end() in lasts
            if on_token_edges and self._usual_spelling(match[0]) == value:
                return firsts[match.start()], lasts[match.end()]
        return None

    def _usual_spelling(self, text: str) -> str:
        return text if text in self.value_ids else self.spellings.get(squeezed(text), text)

    def ideal_output(self, feature: Record, targets: Record) -> Record:
        return targets

    def decode(self, feature: Record, output: Record) -> Record:
        """The slots that this turn changes, with None for a cleared one."""
        changed: Record = {}
        for slot, action, first, second in output["changes"]:
            value = None
            if action == Action.CHOOSE:
                value = self.vocabulary["values"][first]
            elif action == Action.CLOCK:
                value = f"{first:02}:{second:02}"
            elif action == Action.COPY:
                start, end = feature["span_starts"][first], feature["span_ends"][second]
                value = self._usual_spelling(feature["text"][start:end])
            changed[SLOTS[slot]] = value
        return changed

    def decode_all(self, features: list[Record], outputs: list[Record]) -> list[Line]:
        """Each state builds on the predicted state before it, never on gold."""
        states: defaultdict[str, Record] = defaultdict(dict)
        predictions: list[Line] = []
        for feature, output in zip(features, outputs, strict=True):
            state = states[feature["dialogue_id"]]
            state |= self.decode(feature, output)
            items = sorted(f"{slot}-{value}" for slot, value in state.items() if value)
            predictions.append({"id": feature["id"], "prediction": items})
        return predictions

    def predictions(self, features: list[Record], outputs: list[Record]) -> list[Line]:
        """A state builds on all turns so far, and so is as sure as the least sure of them."""
        lines, lowest = self.decode_all(features, outputs), dict[str, float]()
        for line, feature, output in zip(lines, features, outputs, strict=True):
            dialogue = feature["dialogue_id"]
            lowest[dialogue] = min(lowest.get(dialogue, 0.0), output["least_sure"])
            line["confidence"] = confidence(lowest[dialogue])["confidence"]
        return lines


ALIGNER = WosAligner
