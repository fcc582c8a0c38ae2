"""An export, loaded once for a program to call."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from klueflow.base.errors import InputError
from klueflow.base.files import AnyPath, Record
from klueflow.data.validation.unlabelled import Unlabelled
from klueflow.pretrained.onednn import lay_out_once
from klueflow.pretrained.runtime import Runtime
from klueflow.systems.encoder.finetuned import Predictor
from klueflow.using.finetuned import FineTuned

Input = str | Mapping[str, Any]


class LoadedModel:
    def __init__(self, folder: AnyPath) -> None:
        found = FineTuned.in_folder(Path(folder).expanduser())
        # Its task, settings, labels and lineage.
        self.about = found.about
        self._inputs = Unlabelled(found.like)
        self._predictor = Predictor(found, runtime := Runtime.as_guest(found.about["settings"]))
        if (runtime.device.type, runtime.precision) == ("cpu", "fp32"):
            lay_out_once(self._predictor.network)

    def predict(self, rows: Input | Iterable[Input]) -> list[Record]:
        """A line of the predictions format for each row, in order. Cut input is marked `cut`."""
        if hasattr(rows, "columns"):
            # Going through a data frame gives the names of its columns, which would be labelled.
            raise InputError('give the rows of a data frame, as with frame.to_dict("records")')
        listed = [rows] if isinstance(rows, str | Mapping) else rows
        return self._predictor.predict(self._inputs.from_objects(listed))
