"""What `compress` and `remap` print as the files are done."""

from typing import NamedTuple

from kmquant.cli.terminal import complain, say, say_json, style
from kmquant.report.record import Report
from kmquant.report.terminal import Totals, line, page


class Listing(NamedTuple):
    totals: Totals
    batch: bool
    as_json: bool
    quiet: bool
    dry_run: bool
    err: bool  # standard output is taken by the image

    def add(self, report: Report) -> None:
        self.totals.add(report)
        if report.status == "failed":
            complain(f"{'stdin' if report.input == '-' else report.input}: {report.error}")
        if self.as_json:
            say_json(report.to_dict() | ({"dry_run": True} if self.dry_run else {}), err=self.err)
        elif not self.quiet and report.status != "failed":
            say((line if self.batch else page)(report, style(err=self.err)), err=self.err)

    def close(self) -> None:
        if self.as_json or self.quiet:
            return
        if self.batch:
            say(self.totals.text(style(err=self.err)), err=self.err)
        if self.dry_run:
            say("Dry run: nothing was written.", err=self.err)
