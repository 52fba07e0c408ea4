"""Running `palette`: reading the inputs side by side, then writing and showing what they give."""

import os
import sys
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor, Executor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from kmquant.batch.inputs import STREAM, Input, check_outputs, find_inputs
from kmquant.cli.options import library_options
from kmquant.cli.progress import Bar
from kmquant.cli.swatches import View
from kmquant.cli.terminal import complain, receive
from kmquant.errors import InputError, KmquantError, OptionError
from kmquant.extraction import DEFAULT_K
from kmquant.extraction.extract import Extractor, Pool
from kmquant.extraction.streaming import Inline, streamed
from kmquant.files import write_file
from kmquant.options import Options
from kmquant.palettes import Palette, palette_format
from kmquant.threads import usable_cores

Outcome = TypeVar("Outcome")

NAME = "{name}"


def extract(
    *,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    each: bool,
    sort: str | None,
    ignore_background: bool,
    format: str | None,
    force: bool,
    as_json: bool,
    quiet: bool,
    **typed: Any,
) -> None:
    given = library_options(**typed)
    extractor = Extractor(Options.of(**{"k": DEFAULT_K, **given}), sort, ignore_background)
    files = [path for path in outputs if path != STREAM]
    for path in files:
        palette_format(path)
    if STREAM in outputs:
        format = format or "hex"
    if not inputs:
        raise OptionError("name an image, a folder or a palette file; --help has examples")
    found = find_inputs(inputs)
    apart = each and found.several
    if apart and format:
        raise OptionError("--format prints one palette; with --each, use -o '{name}.gpl' or --json")
    if apart and not all(NAME in path for path in files):
        raise OptionError("with --each, -o needs {name} for each input's name, as in '{name}.gpl'")
    view = View(format and format.lower(), as_json, quiet, headed=apart)
    if not found.inputs:
        raise InputError(f"no images in {', '.join(found.folders)}; check the path")
    targets = {item.path: _named(files, item) for item in found.inputs} if each else {"": files}
    check_outputs(chain(*targets.values()), [item.path for item in found.inputs])

    with Bar(quiet) as bar:
        run = Run(extractor, found.inputs, view, bar, force)
        if each:
            run.each(targets)
        else:
            run.pooled(files, counted="k" in given)
    if run.errors:
        sys.exit(1)


@dataclass
class Run:
    extractor: Extractor
    inputs: list[Input]
    view: View
    bar: Bar
    force: bool
    errors: int = 0

    def each(self, targets: dict[str, list[str]]) -> None:
        with closing(self._outcomes(self.extractor.extract)) as outcomes:
            for path, outcome in outcomes:
                with self.bar.aside():
                    self._deliver({"input": path, "error": None}, outcome, targets[path])

    def pooled(self, files: list[str], counted: bool) -> None:
        pool, failures = Pool(), []
        with closing(self._outcomes(self.extractor.examine)) as outcomes:
            for path, outcome in outcomes:
                error = outcome if isinstance(outcome, KmquantError) else None
                if error := error or _attempt(pool.add, None if path == STREAM else path, outcome):
                    failures.append(str(error))
                    with self.bar.aside():
                        self._fail(error)
        used = [path or STREAM for path in pool.paths]
        record = {"inputs": used, "error": "; ".join(failures) or None}
        with self.bar.aside():
            if not pool.paths:
                return self.view.show(record, None, {})
            if pool.palettes and counted and not self.view.quiet:
                complain("a palette file is converted whole, so -k has no effect", "note")
            self._deliver(record, _attempt(self.extractor.palette, pool), files)

    def _deliver(
        self, record: dict[str, Any], palette: Palette | KmquantError, files: list[str]
    ) -> None:
        try:
            if isinstance(palette, KmquantError):
                raise palette
            written = self._save(palette, files)
        except KmquantError as error:
            self._fail(error)
            self.view.show({**record, "error": str(error)}, None, {})
        else:
            self.view.show(record, palette, written)

    def _save(self, palette: Palette, files: list[str]) -> dict[str, bool]:
        """Whether each file changed. If any is refused, none is written."""
        if self.view.format:
            palette.to_bytes(self.view.format)
        contents = {path: palette.to_bytes(palette_format(path)) for path in files}
        for path, data in contents.items():
            write_file(path, data, force=self.force, dry_run=True)
        return {path: write_file(path, data, force=self.force) for path, data in contents.items()}

    def _fail(self, error: KmquantError) -> None:
        self.errors += 1
        complain(str(error))

    def _outcomes(
        self, work: Callable[[Any], Outcome]
    ) -> Generator[tuple[str, Outcome | KmquantError], None, None]:
        """What `work` makes of each input, or why it could not, in order."""
        jobs = [(item, receive() if item.path == STREAM else item.path) for item in self.inputs]
        workers = min(self.extractor.options.jobs or usable_cores(), len(jobs))
        with _executor(workers) as executor:
            futures = streamed(executor, workers, partial(_perform, work), jobs)
            for done, ((item, _), future) in enumerate(futures, 1):
                try:
                    yield item.path, future.result()
                except BrokenExecutor:
                    reason = "its worker died, perhaps for lack of memory; use fewer --jobs"
                    yield item.path, InputError(f"{item.path}: {reason}")
                self.bar("images", done, len(jobs))


def _executor(workers: int) -> Executor:
    if workers == 1:
        return Inline()
    from kmquant.batch.processes import Processes

    return Processes(workers)


def _perform(work: Callable[[Any], Outcome], job: tuple[Input, Any]) -> Outcome | KmquantError:
    item, source = job
    return InputError(item.error) if item.error else _attempt(work, source)


def _attempt(work: Callable[..., Outcome], *arguments: Any) -> Outcome | KmquantError:
    try:
        return work(*arguments)
    except KmquantError as error:
        return error


def _named(files: list[str], item: Input) -> list[str]:
    """The outputs of one input. Its name keeps its place in the folder that it was found in."""
    name = os.path.relpath(item.path, item.root) if item.root else os.path.basename(item.path)
    stem = "stdin" if item.path == STREAM else os.path.splitext(name)[0]
    return [path.replace(NAME, stem) for path in files]
