"""`results.json`: every finished run of a folder, and what made it."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from eddyscope.benchmarks._perform import settings_of
from eddyscope.benchmarks._request import Run, name_of
from eddyscope.core._errors import InputError
from eddyscope.core._files import changed_keys, read_json, write_json
from eddyscope.training._storage import provenance

FILE_NAME = "results.json"
FORMAT_VERSION = 1

Result = dict[str, Any]


def _settings(run: Run) -> dict[str, Any] | None:
    recipe = settings_of(run)
    return None if recipe is None else recipe.model_dump(mode="json")


class Results:
    def __init__(self, folder: Path):
        self._path = folder / FILE_NAME
        self.content = read_json(self._path, newest_version=FORMAT_VERSION)
        self.all: list[Result] = self.content.setdefault("results", [])
        self._made_by = provenance(0)
        keys = {"case", "model", "seed", "scores", "data_digest"}
        if not (isinstance(self.all, list) and all(keys <= set(own) for own in self.all)):
            raise InputError(f"{self._path} is damaged.\nRestore it, or choose another folder.")

    def of(self, run: Run) -> Result | None:
        key = run.case, run.model, run.seed
        return next((r for r in self.all if (r["case"], r["model"], r["seed"]) == key), None)

    def check(self, run: Run, digest: str) -> None:
        """That a table will not mix other data or other settings."""
        for own in (result for result in self.all if result["case"] == run.case):
            if own["data_digest"] != digest:
                raise InputError(
                    f"{self._path} holds results of {name_of(run.case)} on other data.\n"
                    "Pass the --data that made them, or choose another folder."
                )
            if own["model"] == run.model:
                changed = set(changed_keys(own.get("settings"), _settings(run))) - {"schedule.seed"}
                if changed:
                    raise InputError(
                        f"{self._path} holds results of {run.model} with other settings "
                        f"({', '.join(sorted(changed))}).\nChoose another folder."
                    )

    def add(self, run: Run, digest: str, outcome: Result) -> None:
        if (earlier := self.of(run)) is not None:
            self.all.remove(earlier)
        self.all.append(
            {"case": run.case, "model": run.model, "seed": run.seed}
            | outcome
            | {"settings": _settings(run), "data_digest": digest}
            | {
                "made_by": self._made_by | {"seed": run.seed},
                "date": datetime.now(UTC).date().isoformat(),
            }
        )
        self.all.sort(key=lambda own: (name_of(own["case"]), own["model"], own["seed"]))

    def save(self) -> None:
        write_json(self._path, self.content)
