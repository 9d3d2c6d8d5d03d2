"""A table that is already in memory: a Polars, pandas or Arrow frame, or a dict of arrays."""

import logging
from collections.abc import Collection
from typing import Any

import polars as pl

from prisim.errors import InputError
from prisim.tables.cells import Place
from prisim.tables.table import POLARS_ERRORS, Table


class FrameTable(Table):
    def __init__(self, frame: Any, name: str) -> None:
        super().__init__(name, [], "frame")
        try:
            self._frame = (
                frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
            )
        except (TypeError, ValueError, *POLARS_ERRORS) as error:
            raise InputError(f"{name} must be a path or a frame of pulses: {error}") from None
        self._take_columns(self._frame.schema)

    def notify(self, notice: str, level: int = logging.INFO) -> None:
        """Nothing is a warning, since the caller can see the frame and may pass it many times."""
        super().notify(notice, logging.INFO)

    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        stored = [self._frame.get_column(name) for name in columns]
        return stored, lambda row: f"{self.source}, row {row} (counting from 0)"
