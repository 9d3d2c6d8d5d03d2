"""What a job asks of the machines. It changes how fast a run goes, not what the run is."""

from typing import Literal

from pydantic import Field

from prisim.spec import Spec


class Resources(Spec):
    """In a sweep, `train_workers` and `cpus_per_worker` default to 1, to fit more trials."""

    workers: int | None = Field(default=None, ge=1)
    """Actors that simulate, predict or compute distances. Default: one per CPU."""
    train_workers: int | None = Field(default=None, ge=1)
    """Workers that train one model. Default: one per GPU; with none, one per CPU, up to 4."""
    cpus_per_worker: float | None = Field(default=None, ge=0.01)
    """CPUs of each training worker. Default: as many as fit, up to 4."""
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes the GPUs that are up. `cuda` also starts an autoscaler's."""
