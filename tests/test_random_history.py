"""A seeded sequence of edits, kills and runs must end where a clean run does."""

import os
import random
import shutil
import signal
import time

import pytest

from engines import COMMANDS, YNAT_DEV, assert_both_engines_are_done, run, stages_started, started
from klueflow.workspace import init_workspace
from support import edit_json, edit_params, result_bytes, run_in_process

# More, for a longer search: KLUEFLOW_HISTORIES=20 pytest tests/test_random_history.py
HISTORIES = int(os.environ.get("KLUEFLOW_HISTORIES", "1"))
ROUNDS = 3


def change_epochs(study, draw):
    edit_params(study, lambda params: params["tasks"]["ynat"].update(epochs=draw.choice([2, 5])))


def change_seeds(study, draw):
    edit_params(study, lambda params: params.update(seeds=draw.choice([[1], [2], [1, 2]])))


def change_dev(study, draw):
    edit_json(study / YNAT_DEV, lambda rows: rows.pop(draw.randrange(len(rows))))


def change_tokenizer(study, draw):
    longest = draw.choice([5, 100])
    path = study / "data/local/a/tokenizer.json"
    edit_json(path, lambda tokenizer: tokenizer["model"].update(max_input_chars_per_word=longest))


def change_head(study, draw):
    head = study / "workflow/klueflow/tasks/ynat/head.py"
    head.write_text(head.read_text() + f"# {draw.random()}\n")


def results(study):
    return [study / name for name in sorted(result_bytes(study))]


def damage_a_result(study, draw):
    draw.choice(results(study)).write_text("damaged")


def delete_a_result(study, draw):
    draw.choice(results(study)).unlink()


def touch_the_results(study, draw):
    for path in reversed(results(study)):
        path.touch()


EDITS = (
    *(change_epochs, change_seeds, change_dev, change_tokenizer, change_head),
    *(damage_a_result, delete_a_result, touch_the_results),
)


@pytest.mark.parametrize("seed", range(HISTORIES))
@pytest.mark.slow
def test_any_history_ends_with_the_results_of_a_clean_run(study, tmp_path, seed):
    draw = random.Random(seed)
    edits = draw.sample(EDITS, len(EDITS))
    for turn in range(ROUNDS):
        for edit in edits[turn::ROUNDS]:
            edit(study, draw)
        engine, stages, delay = draw.choice([*COMMANDS]), draw.randint(2, 6), draw.random()
        how = draw.choice([signal.SIGKILL, signal.SIGINT])
        saving = {"KLUEFLOW_SAVE_SECONDS": "0"}
        with started(study, *COMMANDS[engine], environment=saving) as attempt:
            if attempt.reaches(lambda n=stages: len(stages_started(attempt.output)) >= n):
                time.sleep(delay / 2)
                attempt.stop(how)
            else:
                assert attempt.process.returncode == 0, attempt.output
    run(study, draw.choice([*COMMANDS]))
    assert_both_engines_are_done(study)

    init_workspace(clean := tmp_path / "clean")
    for part in ("data/local", "workflow"):
        shutil.copytree(study / part, clean / part, dirs_exist_ok=True)
    shutil.copy(study / "params.yaml", clean)
    run_in_process(clean)
    assert result_bytes(study) == result_bytes(clean)
