"""All that the rules in workflow/rules ask of the package."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from snakemake.exceptions import WorkflowError
from snakemake.io import local
from snakemake.logging import logger

from hdpkit.atomic import replacing
from hdpkit.errors import HdpkitError, InputError
from hdpkit.study.checksums import checksum
from hdpkit.study.config import Run, Study, check_syntax, parse_config, parse_studies
from hdpkit.study.folder import FAILURE, PRODUCTS, STATE, Folder, read_json
from hdpkit.study.locks import lock_studies
from hdpkit.study.requests import Requests, comparison_requests, issue, request_name, run_requests
from hdpkit.study.resources import LOCAL_MEMORY, estimate, input_megabytes
from hdpkit.study.settings import EXAMPLES_FOLDER
from hdpkit.study.workers import INTERPRETER, Workers


@contextmanager
def _failing_with(failure: type[BaseException]) -> Iterator[None]:
    """SystemExit ends the run with the message alone. WorkflowError fails one job."""
    try:
        yield
    except (HdpkitError, OSError) as error:
        raise failure(str(error)) from None


def _escape_interpreter() -> None:
    """Snakemake leaves this path unquoted in a cluster job's command, where a space would split it."""
    sys.executable = re.sub(r"[^\w/.+-]", r"\\\g<0>", INTERPRETER)


class Pipeline:
    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self.workflow = workflow
        # A cluster job reads the Snakefile again, when the config may have changed: it ignores the studies.
        self.remote = workflow.remote_exec
        self.studies: dict[str, Study] = {}
        self.runs: dict[str, Run] = {}
        self.failures: dict[Path, str] = {}  # for when the disk is too full to hold them
        self.checksum = cache(lambda path: None if self._made_by_a_rule(path) else checksum(path))
        with _failing_with(SystemExit):
            for path in () if self.remote else workflow.configfiles:
                check_syntax(path)
            self.config = parse_config(config)
            if not self.remote:
                self.studies, problems = parse_studies(self.config)
                if problems:
                    raise InputError(*problems)
        if self.remote:
            _escape_interpreter()
        self.workers = Workers(
            spare_core=workflow.is_main_process and (workflow.resource_settings.cores or 1) > 1
        )
        self.results = self.config.results
        self.folder = os.path.normpath(f"{self.results}/{{run}}")
        # Patterns for the wildcard `run`.
        self.any_run = "[^/]+(?:/runs/[^/]+)?"
        fanned = [re.escape(name) for name, study in self.studies.items() if study.fans_out]
        self.fanned_out = "|".join(fanned) or "(?!)"
        self.not_fanned_out = f"(?!(?:{self.fanned_out})/(?!runs/)){self.any_run}"

    @cached_property
    def requests(self) -> dict[str, Requests]:
        """By folder. Worked out on first use, when the rules of an importing workflow are known too."""
        requests = {}
        for study in self.studies.values():
            try:
                runs, problem = study.runs, None
            except InputError as error:
                runs, problem = [], str(error)
            for run in runs:
                self.runs[run.name], requests[run.name] = run, run_requests(study, run, self.checksum)
            if study.fans_out:
                requests[study.name] = comparison_requests(
                    study, [(run, requests[run.name]) for run in runs], problem
                )
        return requests

    def _made_by_a_rule(self, path: Path) -> bool:
        return any(rule.is_producer(str(path)) for rule in self.workflow.rules)

    def _path(self, run: str, name: str) -> str:
        return f"{self.folder.format(run=run)}/{name}"

    def _request(self, run: str, stage: str) -> str:
        if run not in self.requests or stage not in self.requests[run]:
            raise WorkflowError(f"The config has no study {run} with a stage {stage}.")
        return self._path(run, request_name(stage, self.requests[run][stage]))

    def targets(self, _: Any) -> list[str]:
        return [
            self._path(run, name)
            for run, requests in self.requests.items()
            for name in (
                "report.html",
                "provenance.json",
                "tables",
                "figures",
                request_name("plot", requests["plot"]),
            )
        ]

    def previous_request(self, wildcards: Any) -> list[str]:
        stages = list(self.requests[wildcards.run])
        return [self._request(wildcards.run, stage) for stage in stages[: stages.index(wildcards.stage)][-1:]]

    def inputs(self, stage: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: [] if self.remote else self._inputs(stage, wildcards.run)

    def _inputs(self, stage: str, name: str) -> list[str]:
        request = self._request(name, {"prepare": "ingest", "report": "plot"}.get(stage, stage))
        if stage in ("prepare", "ingest"):
            run = self.runs[name]
            # Other files count by their checksums, so that a missing one fails its own study alone.
            made = [
                local(str(path))
                for path in run.files()
                if not self.checksum(path) and self._made_by_a_rule(path)
            ]
            prepared = [self._path(name, "prepared")] if stage == "ingest" and run.needs_preparation() else []
            return [request, *made, *prepared]
        ingested = PRODUCTS["ingest"] if "ingest" in self.requests[name] else ()
        needed = {
            "fit": ingested,
            "predict": (*ingested, "posterior") if "fit" in self.requests[name] else ingested,
            "compare": [
                f"{run['folder']}/{STATE}/findings"
                for run in self.requests[name].get("compare", {}).get("runs", [])
            ],
            "plot": [f"{STATE}/findings"],
            "report": [f"{STATE}/findings", f"{STATE}/pictures"],
        }[stage]
        return [request, *(self._path(name, product) for product in needed)]

    def threads(self, wildcards: Any) -> int:
        """One for each chain."""
        if self.remote:
            return int(os.environ.get("SLURM_CPUS_PER_TASK", self.config.chains))
        return self.requests.get(wildcards.run, {}).get("fit", {}).get("resolved", {}).get("chains", 1)

    def reading_threads(self, wildcards: Any) -> int:
        return 4 if input_megabytes(self.runs.get(wildcards.run)) > 20 else 1

    def is_light(self, stage: str) -> bool:
        """Whether every job of the stage is small enough for a cluster's login node."""
        runs = (run for study in self.studies.values() for run in study.unsplit)
        return not self.remote and all(estimate(run, stage)[0] <= LOCAL_MEMORY for run in runs)

    def memory(self, stage: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: (
            estimate(self.runs.get(wildcards.run), stage)[0] * 2 ** (attempt - 1)
        )

    def minutes(self, stage: str) -> Callable[[Any, int], int]:
        return lambda wildcards, attempt: (
            estimate(self.runs.get(wildcards.run), stage)[1] * 2 ** (attempt - 1)
        )

    def record_settings(self, wildcards: Any, log: Any) -> None:
        requests, folder = self.requests[wildcards.run], Folder(Path(log[0]).parents[2])
        with _failing_with(WorkflowError):
            if requests[wildcards.stage]["key"] != wildcards.key:
                raise HdpkitError("The config or its data changed as the run began. Run it again.")
            if self.results != EXAMPLES_FOLDER and (refuge := folder.set_aside()):
                logger.warning(
                    f"{folder.path} held files that this pipeline did not make. They are now in {refuge}."
                )
            issue(folder, wildcards.stage, requests, Path(log[0]))

    def run(self, stage: str, log: Any, threads: int) -> None:
        folder = Path(log[0]).parent.parent  # unlike `results`, a log's path has any prefix of a module
        self.failures.pop(folder, None)
        seconds = self.config.checkpoint_seconds
        problem = self.workers.perform(
            stage=stage, folder=str(folder), log=str(log[0]), threads=threads, checkpoint_seconds=seconds
        )
        if problem:
            self.failures[folder] = f"{stage}: {problem}\n"
            with suppress(OSError), replacing(folder / FAILURE) as draft:
                draft.write_text(self.failures[folder], encoding="utf-8")
            raise WorkflowError(problem)

    def captions(self, wildcards: Any, output: Any) -> dict[str, str]:
        """For `snakemake --report`, escaped so that reStructuredText leaves them as they are."""
        path = Path(output.pictures, "captions.json")
        captions = read_json(path) if path.exists() else {}
        return {
            name: re.sub(r"([^A-Za-z0-9\s])", r"\\\1", " ".join(text.split()))
            for name, text in captions.items()
        }

    def start(self) -> None:
        _escape_interpreter()
        with _failing_with(SystemExit):
            lock_studies(Path(self.results), self.studies)

    def conclude(self) -> None:
        """End the run's output with what became of each study, where the user will see it."""
        reports = list(filter(os.path.exists, (self._path(name, "report.html") for name in self.studies)))
        lines = (
            [f"Report: {path}" for path in reports]
            if len(reports) <= 20
            else [f"{len(reports)} reports are ready."]
        )
        for run in self.requests:
            path = Path(self._path(run, FAILURE))
            failure = path.read_text(encoding="utf-8") if path.exists() else self.failures.get(path.parent)
            if failure:
                lines.append(f"\n{run} failed in {failure}")
        logger.warning("\n".join(["", *lines]))
