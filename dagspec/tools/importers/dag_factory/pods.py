"""Makes the Kubernetes objects that dag-factory 0.x made of a pod operator's mappings."""

from __future__ import annotations

import re
from typing import Any

from dagspec.tools.importers.specs.dump import Data

_MODELS = "kubernetes.client.models"
# The class of each item of a list, or of a mapping that stands alone.
_OF_ITEMS = {
    "volumes": f"{_MODELS}.V1Volume",
    "volume_mounts": f"{_MODELS}.V1VolumeMount",
    "ports": f"{_MODELS}.V1ContainerPort",
    "env_vars": f"{_MODELS}.V1EnvVar",
    "pod_runtime_info_envs": f"{_MODELS}.V1EnvVar",
    "env_from": f"{_MODELS}.V1EnvFromSource",
    "image_pull_secrets": f"{_MODELS}.V1LocalObjectReference",
    "tolerations": f"{_MODELS}.V1Toleration",
    "init_containers": f"{_MODELS}.V1Container",
    "host_aliases": f"{_MODELS}.V1HostAlias",
    "secrets": "airflow.providers.cncf.kubernetes.secret.Secret",
}
_OF_MAPPINGS = {
    "affinity": f"{_MODELS}.V1Affinity",
    "security_context": f"{_MODELS}.V1PodSecurityContext",
    "container_security_context": f"{_MODELS}.V1SecurityContext",
    "container_resources": f"{_MODELS}.V1ResourceRequirements",
    "dns_config": f"{_MODELS}.V1PodDNSConfig",
    "full_pod_spec": f"{_MODELS}.V1Pod",
}


def make_pod_objects(arguments: Data) -> None:
    for name, value in arguments.items():
        if name in _OF_ITEMS and isinstance(value, list):
            arguments[name] = [_object(_OF_ITEMS[name], item) for item in value]
        elif name in _OF_MAPPINGS:
            arguments[name] = _object(_OF_MAPPINGS[name], value)


def _object(kind: str, value: Any) -> Any:
    if not isinstance(value, dict) or any(key.startswith("$") for key in value):
        return value
    # A volume has what it is made of under `configs`, by Kubernetes' own names.
    configs = value.get("configs")
    fields = (
        {key: inner for key, inner in value.items() if key != "configs"} | configs
        if isinstance(configs, dict)
        else value
    )
    return {
        "$object": kind,
        "with": {re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower(): inner for key, inner in fields.items()},
    }
