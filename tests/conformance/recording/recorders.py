"""Which programs answer which kind of recording."""

from tests.conformance.control_plane import ControlPlane
from tests.conformance.recording import admission, drain, fit, rollout

# The last would keep each deleted volume, for a controller that does not run.
PLUGINS = ("ServiceAccount", "TaintNodesByCondition", "StorageObjectInUseProtection")
RECORDERS = {
    "admission": (admission.record, {"scheduler": True, "controllers": ["resourcequota"]}),
    "pod-security": (admission.record_pod_security, {}),
    "fit": (fit.record, {"scheduler": True}),
    "fit-volumes": (
        fit.record,
        {"scheduler": True, "controllers": ["persistentvolume-binder"], "disabled_plugins": PLUGINS},
    ),
    "drain": (
        drain.record,
        {"scheduler": True, "controllers": ["deployment", "replicaset", "statefulset", "disruption"]},
    ),
    "rollout": (rollout.record, {"controllers": True}),
}


class CannotRecord(Exception):
    pass


def answered(name, cases):
    """The cases of the recording `name`, such as `fit-1.34`, each with the answer of a new control plane."""
    kind, _, version = name.rpartition("-")
    if kind not in RECORDERS:
        raise CannotRecord(f"the name must be KIND-RELEASE, where KIND is one of {', '.join(RECORDERS)}")
    record, programs = RECORDERS[kind]
    with ControlPlane(**programs) as plane:
        if plane.version != version:
            raise CannotRecord(f"its name says {version}, but the programs are {plane.version}: set KUBE_VERSION")
        return [case | answer for case, answer in zip(cases, record(plane, cases), strict=True)]
