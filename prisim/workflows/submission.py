"""Running a job on a cluster that is reached over HTTP."""

import os

from prisim.errors import logger
from prisim.storage.location import Location
from prisim.workflows.job import Job, Result


def submit_job(job: Job, address: str, out: str | None, detach: bool) -> Result:
    # A token that is at hand is sent, whatever Ray's default mode is here.
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    from prisim.distributed.submit import Cluster

    # Refuses an address with a secret in it, before it can reach the cluster's logs.
    for place in filter(None, (out, os.environ.get("PRISIM_STORAGE"))):
        Location.of(place)
    cluster = Cluster(address)
    job_id = cluster.submit(job.plain(), out)
    logger.info(
        "Submitted %s. It outlives this command; `ray job logs`, `status` and `stop` take its id.",
        job_id,
    )
    state, status = ("submitted", 0) if detach else cluster.follow(job_id)
    return {"job_id": job_id, "state": state, "exit_status": status}
