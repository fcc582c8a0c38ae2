"""The report's table of what each tokenizer does."""

from klueflow.report.page.content import Section, Shown


def section(shown: Shown) -> Section:
    template, values = "systems/encoder/section.html.j2", {"evaluations": shown.evaluations}
    return Section("tokenizers", "Tokenizers", template, values, is_background=True)
