"""Checks that the machines of a cluster can work together."""

import uuid

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from prisim.errors import InputError
from prisim.storage.location import Location


@ray.remote(num_cpus=0)
def _sees(marker: Location) -> bool:
    return marker.exists()


def require_shared(folder: Location) -> None:
    """A folder that is local to one node would scatter a job's files over the cluster."""
    here = ray.get_runtime_context().get_node_id()
    others = [node for node in ray.nodes() if node["Alive"] and node["NodeID"] != here]
    if not others:
        return
    marker = folder / f".probe-{uuid.uuid4().hex}"
    marker.write(b"")
    try:
        answers = [
            _sees.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(marker)
            for node in others
        ]
        for node, seen in zip(others, ray.get(answers), strict=True):
            if not seen:
                raise InputError(
                    f"Node {node['NodeManagerHostname']} does not see {folder}. Give --out or "
                    "PRISIM_STORAGE an s3:// address, or a folder that every node mounts."
                )
    finally:
        marker.remove()
