"""Moved to `record`."""

from kmquant.report.record import BatchCsv, BatchJson, history_csv, json_line

__all__ = ["BatchCsv", "BatchJson", "history_csv", "json_line"]
