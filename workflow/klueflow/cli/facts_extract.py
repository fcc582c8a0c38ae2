"""Have a language model extract each note's triples, and store its raw replies."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from klueflow.base.errors import InputError
from klueflow.cli.reply import Reply
from klueflow.llm.decoding import Decoding
from klueflow.llm.server import Connection, ServedModel
from klueflow.tasks.facts.naming import PIN_NOTES
from klueflow.tasks.facts.prompts import DEFAULT_PROMPT


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("notes", type=Path, metavar="FILE")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE")
    parser.add_argument("--model", required=True, help="a Hub id, a folder, or the server's name")
    parser.add_argument("--revision", help="on the Hub (default: main)")
    parser.add_argument("--prompt", type=Path, metavar="FILE", help="with {text} and {relations}")
    parser.add_argument(
        "--relation", action="append", default=[], help="repeatable (default: those of the notes)"
    )
    parser.add_argument("--encoding", default="utf-8", help="of the notes and the prompt")
    server = parser.add_argument_group("an OpenAI-compatible server")
    server.add_argument("--server", metavar="URL", help="such as http://localhost:8080/v1")
    server.add_argument("--digest", help="what identifies the weights that it serves")
    server.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the key")
    for group, defaults in (
        (server, Connection()),
        (parser.add_argument_group("decoding"), Decoding()),
    ):
        for name, value in vars(defaults).items():
            if value is not None:
                flag = f"--{name.replace('_', '-')}"
                group.add_argument(flag, type=type(value), default=value, help=f"default: {value}")


def run(options: Namespace) -> Reply:
    from klueflow.base.user_files import read_user_text
    from klueflow.base.whole_files import refuse_overwriting
    from klueflow.llm.asking import Model
    from klueflow.tasks.facts.extract import extract_file

    if options.revision if options.server else options.digest or options.api_key_env:
        raise InputError("--digest and --api-key-env go with --server, and --revision without it")
    decoding = Decoding(options.max_tokens, options.temperature, options.top_p, options.seed)
    link = Connection(options.concurrency, options.timeout, options.retries, options.api_key_env)

    def load_model() -> Model:
        if options.server:
            return ServedModel(options.server, options.model, options.digest, decoding, link)
        from klueflow.llm.local_model import LocalModel

        return LocalModel(options.model, options.revision, decoding)

    refuse_overwriting(options.output, options.prompt)
    prompt = read_user_text(options.prompt, options.encoding) if options.prompt else DEFAULT_PROMPT
    found = extract_file(
        options.notes, options.output, load_model, prompt, options.relation, options.encoding
    )
    seconds = ", ".join(f"{name} {value:.2f} s" for name, value in found["seconds"].items())
    text = f"Wrote {found['n']} replies to {options.output}. Latency: {seconds}."
    return Reply(f"{text}\n{PIN_NOTES.get(found['pinned'], '')}".strip(), found)
