"""Scenes of interleaved emitters, as labelled pulse descriptor words."""

from typing import Annotated, Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from prisim.simulation.arrivals import arrival_times
from prisim.simulation.distribution import Distribution, Fraction, Microseconds, Share, within
from prisim.simulation.patterns import joined
from prisim.simulation.scenario_files import scenario_fields
from prisim.simulation.sequence_scenario import SequenceScenario
from prisim.simulation.streams import stream
from prisim.spec import Spec

STRAY = -1
MAX_SCENE_PULSES = 10**9
# Patterns are drawn as for a sequence this long, so periods do not grow with the scene.
PATTERN_LENGTH = 1000


class MixtureScenario(Spec):
    """Fields that are left out take their values from the built-in `mixture`."""

    kind: Literal["mixture"]
    name: str
    duration_s: float = Field(gt=0)
    emitters: Annotated[Distribution, within(1, 1000, whole=True)]
    patterns: Annotated[SequenceScenario, BeforeValidator(scenario_fields)]
    pri_us: Microseconds
    missing_rate: Fraction
    rf_mhz: Annotated[Distribution, within(0, 1e6)]
    rf_noise_mhz: float = Field(ge=0)
    hopping_share: Share
    channels: Annotated[Distribution, within(2, 1000, whole=True)]
    channel_step_mhz: Annotated[Distribution, within(0, 1e6)]
    pw_us: Microseconds
    pw_noise: float = Field(ge=0, le=0.2)
    aoa_noise_deg: float = Field(ge=0)
    stray_rate: float = Field(ge=0, le=10)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_built_in(cls, fields: Any) -> Any:
        return scenario_fields("mixture") | fields if isinstance(fields, dict) else fields

    @model_validator(mode="after")
    def _fits_in_memory(self) -> "MixtureScenario":
        if self.emitters.high * self.duration_s * 1e6 / self.pri_us.low > MAX_SCENE_PULSES:
            raise ValueError(
                f"a scene could pass {MAX_SCENE_PULSES:,} pulses; "
                "shorten duration_s and ask for more scenes"
            )
        return self


def simulate_scene(
    scenario: MixtureScenario, seed: int, scene: int, split: str = "train"
) -> pa.Table:
    """One scene's pulses in time order. `emitter` counts from 0, and is -1 for a stray."""
    rng = stream(seed, split, scene)
    count = int(scenario.emitters.draw_whole(rng, ()))
    # An emitter's own stream keeps its parameters the same whatever the duration.
    sources = [_emitter_pulses(scenario, child) for child in rng.spawn(count)]
    strays = round(scenario.stray_rate * sum(len(source["toa_us"]) for source in sources))
    sources.append(
        {
            "toa_us": rng.random(strays) * scenario.duration_s * 1e6,
            "rf_mhz": scenario.rf_mhz.draw(rng, strays),
            "pw_us": scenario.pw_us.draw(rng, strays),
            "aoa_deg": rng.random(strays) * 360,
        }
    )
    labels = np.array([*range(count), STRAY], np.int32)
    columns = {name: np.concatenate([source[name] for source in sources]) for name in sources[0]}
    columns["emitter"] = np.repeat(labels, [len(source["toa_us"]) for source in sources])
    order = np.argsort(columns["toa_us"], kind="stable")
    return pa.table(
        {"scene_id": np.full(len(order), scene, np.int32)}
        | {name: values[order] for name, values in columns.items()}
    )


def _emitter_pulses(scenario: MixtureScenario, rng: np.random.Generator) -> dict[str, np.ndarray]:
    hops = rng.random() < scenario.hopping_share
    channels = np.arange(int(scenario.channels.draw_whole(rng, ())) if hops else 1)
    channels_mhz = (
        scenario.rf_mhz.draw(rng, ()) + scenario.channel_step_mhz.draw(rng, ()) * channels
    )
    pw_us, aoa_deg = scenario.pw_us.draw(rng, ()), rng.random() * 360
    toa_us = _emitter_times(scenario, rng)
    rf_noise, pw_noise, aoa_noise = rng.standard_normal((3, len(toa_us)))
    return {
        "toa_us": toa_us,
        "rf_mhz": rng.choice(channels_mhz, len(toa_us)) + scenario.rf_noise_mhz * rf_noise,
        "pw_us": pw_us * np.abs(1 + scenario.pw_noise * pw_noise),
        "aoa_deg": (aoa_deg + scenario.aoa_noise_deg * aoa_noise) % 360,
    }


def _emitter_times(scenario: MixtureScenario, rng: np.random.Generator) -> np.ndarray:
    modulations = list(scenario.patterns.modulations.values())
    cycles: list[np.ndarray] = []
    modulation = modulations[rng.integers(len(modulations))]
    pattern = modulation.draw(rng, np.array([PATTERN_LENGTH]), cycles)
    impairment = scenario.patterns.impairments.model_copy(
        update={"missing_rate": scenario.missing_rate}
    ).draw(rng, pattern["base_pri_us"], pattern["std_pri_us"])
    impairment["spurious_rate"] = 0
    scale = scenario.pri_us.draw(rng, ()) / pattern["base_pri_us"][0]
    mean_pri_us = scale * pattern["mean_pri_us"][0]
    start_us, duration_us = rng.random() * mean_pri_us, scenario.duration_s * 1e6
    count = int(duration_us / mean_pri_us) + 100
    while True:
        times, _ = arrival_times(rng, pattern[0], joined(cycles), impairment[0], count)
        toa_us = start_us + scale * times
        if toa_us[-1] >= duration_us:
            return toa_us[(toa_us >= 0) & (toa_us < duration_us)]
        count *= 2
