"""The kubelet settings that a question comes with: the kubelet's own file, or OpenShift's resource around it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

from podledger.model.errors import InputError, Problem
from podledger.model.finding import Assumption, assume
from podledger.model.inventory import Inventory
from podledger.model.meta import Object
from podledger.model.node import KubeletConfig, KubeletConfiguration

Settings: TypeAlias = KubeletConfiguration | KubeletConfig


def only_settings(objects: Iterable[Object]) -> Settings | None:
    found = [each for each in objects if isinstance(each, Settings)]
    if len(found) > 1:
        places = ", ".join(str(each.source) for each in found[:4])
        raise InputError(f"there are {len(found)} kubelet configurations: {places}", "give one with --kubelet-config")
    return found[0] if found else None


def cluster_settings(objects: Iterable[Object], assumptions: list[Assumption]) -> Settings | None:
    """For all the Nodes of an input. A cluster may have settings for each pool, and pools are not read."""
    found = [each for each in objects if isinstance(each, Settings)]
    if len(found) > 1:
        assumptions.append(assume("kubelet-config/several", configurations=len(found)))
        return None
    if found and isinstance(found[0], KubeletConfig):
        assumptions.append(assume("kubelet-config/every-node", found[0].ref))
    return found[0] if found else None


def given_settings(inventory: Inventory, file: str) -> Settings:
    """Those of an input that is there to give them."""
    found = only_settings(inventory.objects.values())
    if found is None:
        fix = "give a KubeletConfiguration, the kubelet's /configz, or OpenShift's KubeletConfig"
        raise InputError([Problem("there is no kubelet configuration in it", fix, file)])
    return found


def configuration_of(settings: Settings | None) -> KubeletConfiguration | None:
    return settings.configuration if isinstance(settings, KubeletConfig) else settings
