import re

from klueflow.answers.form import TextForm
from klueflow.answers.replies.reply import Reply
from klueflow.base.files import Record

STATED = re.compile(
    r"(?:^|(?<=[.\n]))\W*(?:최종 ?)?(?:정답|답변|답|answer)\**\s*(?::|[은는] |is )[\s*]*(.+\n?)",
    re.I,
)
NONE = re.compile(
    r"(?:지문에는? ?)?(?:정?답[이은]? ?없(?:음|다|습니다)|no answer|unanswerable)\W*", re.I
)
AROUND = " \t\n*`\"'“”‘’"
COPULA = re.compile(r"[\"'”’*]*(?:입니다|이다|이에요|예요)?\.?$")


class SpanForm(TextForm):
    def from_reply(self, row: Record, reply: Reply) -> Record:
        """The stated answer, or else the first line. It loses a copula that the passage lacks."""
        text = reply.json_answer() if reply.text.lstrip("`json \n").startswith("{") else None
        if text is None:
            lines = STATED.findall(reply.text) or reply.text.lstrip().splitlines(keepends=True)[:1]
            if reply.is_cut and not lines[-1].endswith("\n"):
                raise reply.lacks()
            text = lines[-1]
        if NONE.fullmatch(text := text.strip(AROUND)):
            return {"prediction": ""}
        bare = COPULA.sub("", text)
        return {
            "prediction": bare
            if bare and text not in row["context"] and bare in row["context"]
            else text
        }


FORM = SpanForm
