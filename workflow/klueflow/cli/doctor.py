"""Check the device, memory, disk, git and sources that a run needs, and give each problem's fix."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from klueflow.base.files import Record
from klueflow.cli.reply import Reply
from klueflow.cli.text import plain


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(options: Namespace) -> Reply:
    from klueflow.audit.doctor import doctor

    found = doctor()
    return Reply("\n".join(render(found)), found, failed=bool(found["problems"]))


def render(found: Record) -> Iterator[str]:
    from klueflow.engine.footprint import in_gigabytes

    device = "{device_name}, in {precision}".format(**found) if found["device"] else "none"
    yield f"Device: {device}"
    yield f"torch:  {found['torch']}" + (f", NVIDIA driver {n}" if (n := found["driver"]) else "")
    memory, disk = in_gigabytes(found["memory_bytes"]), in_gigabytes(found["free_disk_bytes"])
    if needs := found["needs"]:
        memory += f", and the largest job asks for {in_gigabytes(needs['memory_bytes'])}"
        disk += f" free, and the fine-tunes due take up to {in_gigabytes(needs['disk_bytes'])}"
        disk += f", without {', '.join(own)}" if (own := needs["of_unknown_size"]) else ""
    yield from (f"Memory: {memory}", f"Disk:   {disk}" + ("" if needs else " free"))
    yield from (plain("Source: {source} is {state}".format(**own)) for own in found["sources"])
    for problem in found["problems"]:
        yield from ("", *map(plain, f"Problem: {problem['message']}".split("\n")))
        yield f"Fix:     {problem['fix']}"
    if not found["problems"]:
        yield "\nNo problems found."
