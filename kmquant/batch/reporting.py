"""The file that `--report` asks for, built up as the products arrive."""

import os
from dataclasses import replace

from kmquant.batch.work import Product
from kmquant.errors import OptionError
from kmquant.report.data import BatchCsv, BatchJson, history_csv, json_line
from kmquant.report.record import Report


class ReportFile:
    def __init__(self, path: str, *, batch: bool) -> None:
        self.path = path
        self._batch = batch
        self._kind = os.path.splitext(path)[1].lower()
        self._single: bytes | None = None
        self._page = None
        self._table = BatchCsv() if self._kind == ".csv" else BatchJson()
        if self._kind in (".html", ".htm"):
            from kmquant.report.html import BatchPage

            self._page = BatchPage()
        elif self._kind not in (".json", ".csv"):
            raise OptionError(f"--report must end in .html, .json or .csv, and {path} does not")

    @property
    def wants_thumbnail(self) -> bool:
        return self._batch and self._page is not None and self._page.wants_thumbnail

    def add(self, report: Report, product: Product) -> None:
        if not self._batch:
            self._single = self._about_one(report, product)
        if self._page is not None:
            # The page is about the images, so an original stays kept when its copy is unchanged.
            kept = report.status == "unchanged" and product.report.status == "kept"
            self._page.add(replace(report, status="kept") if kept else report, product.thumbnail)
        else:
            self._table.add(report)

    def to_bytes(self) -> bytes:
        return self._single or (self._table if self._page is None else self._page).to_bytes()

    def _about_one(self, report: Report, product: Product) -> bytes | None:
        """None where there is no more to say than a batch's report would."""
        result = product.result
        if self._kind == ".json":
            return f"{json_line(report.to_dict())}\n".encode()
        if self._kind == ".csv":
            if result is None:
                return history_csv([], 0)
            if fit := result.quantized.design.fit:
                return history_csv(fit.histories, fit.winner)
            return history_csv([result.report.distortion_history], 0)
        if result is None:
            return None
        from kmquant.report.html import single_page

        if report.colors is None:  # the page shows the result that lost to the original
            report = replace(result.report, input=report.input, status="kept", notes=report.notes)
        return single_page(result, report)
