"""Recordings of several copies of one radar type, which differ only by small errors."""

from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, model_validator

from prisim.simulation.arrivals import arrival_times
from prisim.simulation.distribution import Distribution, Fraction, within
from prisim.simulation.impairments import Impairments
from prisim.simulation.patterns import joined, table_patterns
from prisim.simulation.scenario_files import scenario_fields
from prisim.simulation.streams import stream
from prisim.spec import Spec

MAX_FLEET_PULSES = 10**8

Deviation = Annotated[float, Field(ge=0)]
Ppm = Annotated[float, Field(ge=0, le=10**4)]


class FleetScenario(Spec):
    """Fields that are left out take their values from the built-in `fleet`.

    Each error, drift and noise is the σ of a Gaussian: an error is drawn once for a copy, a drift
    for each recording, and noise for each pulse.
    """

    kind: Literal["fleet"]
    name: str
    levels_us: tuple[Annotated[float, Field(ge=1e-3, le=1e9)], ...] = Field(min_length=1)
    """One cycle of the type's intervals, in order. A value that recurs is one level."""
    rf_mhz: float = Field(gt=0)
    pw_us: float = Field(gt=0)
    copies: int = Field(ge=1, le=1000)
    clock_error_ppm: Ppm
    level_error_us: Deviation
    perturbation_us: Annotated[Distribution, within(0, 1e6)]
    """Each interval moves uniformly within ± this, which is drawn once for a copy."""
    rf_error_mhz: Deviation
    pw_error_us: Deviation
    recordings: int = Field(ge=1, le=10_000)
    """Of each copy."""
    pulses: int = Field(ge=2)
    """In each recording, as observed."""
    clock_drift_ppm: Ppm
    rf_drift_mhz: Deviation
    pw_drift_us: Deviation
    rf_noise_mhz: Deviation
    pw_noise_us: Deviation
    missing_rate: Fraction
    spurious_rate: Annotated[Distribution, within(0, 10)]

    @model_validator(mode="before")
    @classmethod
    def _fill_from_built_in(cls, fields: Any) -> Any:
        return scenario_fields("fleet") | fields if isinstance(fields, dict) else fields

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "FleetScenario":
        if self.fleet_pulses > MAX_FLEET_PULSES:
            raise ValueError(
                f"copies × recordings × pulses may be at most {MAX_FLEET_PULSES:,}; "
                "make the fleet smaller and ask for more scenes"
            )
        return self

    @property
    def fleet_pulses(self) -> int:
        return self.copies * self.recordings * self.pulses


def simulate_fleet(
    scenario: FleetScenario, seed: int, fleet: int, split: str = "train"
) -> pa.Table:
    """One fleet's pulses. `emitter` and `recording_id` count from 0, on through later fleets."""
    recordings = [
        recording
        for rng in copy_streams(seed, split, fleet, scenario.copies)
        for recording in record_copy(scenario, rng, scenario.recordings)
    ]
    numbers = np.repeat(fleet * len(recordings) + np.arange(len(recordings)), scenario.pulses)
    return pa.table(
        {"fleet_id": np.full(len(numbers), fleet, np.int32), "recording_id": numbers}
        | {name: np.concatenate([each[name] for each in recordings]) for name in recordings[0]}
        | {"emitter": (numbers // scenario.recordings).astype(np.int32)}
    )


def copy_streams(seed: int, split: str, fleet: int, count: int) -> list[np.random.Generator]:
    """A copy is the same however many others there are."""
    return stream(seed, split, fleet).spawn(count)


def record_copy(
    scenario: FleetScenario, rng: np.random.Generator, count: int
) -> list[dict[str, np.ndarray]]:
    """Draw a copy, and `count` recordings of it: `toa_us`, `rf_mhz` and `pw_us`."""
    levels_us, order = np.unique(scenario.levels_us, return_inverse=True)
    cycle_us = rng.normal(levels_us, scenario.level_error_us)[order]
    clock_ppm = rng.normal(0, scenario.clock_error_ppm)
    rf_mhz = rng.normal(scenario.rf_mhz, scenario.rf_error_mhz)
    pw_us = rng.normal(scenario.pw_us, scenario.pw_error_us)
    impairments = Impairments(
        missing_rate=scenario.missing_rate,
        spurious_rate=scenario.spurious_rate,
        perturbation_us=Distribution(choice=(float(scenario.perturbation_us.draw(rng, ())),)),
    )
    cycles: list[np.ndarray] = []
    patterns = table_patterns(rng, [cycle_us] * count, cycles)
    drawn = impairments.draw(rng, patterns["base_pri_us"], patterns["std_pri_us"])
    table = joined(cycles)

    def per_pulse(mean: float, drift: float, noise: float) -> np.ndarray:
        return rng.normal(rng.normal(mean, drift), noise, scenario.pulses)

    return [
        {
            "toa_us": arrival_times(rng, pattern, table, impairment, scenario.pulses)[0]
            * (1 + 1e-6 * rng.normal(clock_ppm, scenario.clock_drift_ppm)),
            "rf_mhz": per_pulse(rf_mhz, scenario.rf_drift_mhz, scenario.rf_noise_mhz),
            "pw_us": per_pulse(pw_us, scenario.pw_drift_us, scenario.pw_noise_us),
        }
        for pattern, impairment in zip(patterns, drawn, strict=True)
    ]
