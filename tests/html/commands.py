"""Each report command, with an example that fills its page."""

from tests.support import ROOT

_SHOP, _CLUSTER, _CHANGE = (
    ROOT / "examples" / name for name in ("shop.yaml", "small-cluster.yaml", "sandbox-overhead")
)
COMMANDS = {
    "show": ("show", _SHOP),
    "explain": ("explain", _SHOP, "--platform", "fargate"),
    "quota": ("quota", _CHANGE / "new.yaml"),
    "diff": ("diff", _CHANGE / "old.yaml", _CHANGE / "new.yaml"),
    "check": ("check", _SHOP),
    "nodes": ("nodes", _CLUSTER, "--pods"),
    "pressure": ("pressure", ROOT / "examples/busy-node.yaml", "--usage", ROOT / "examples/busy-node-top.txt"),
    "fit": ("fit", _SHOP, "--state", _CLUSTER),
    "drain": ("drain", "--state", ROOT / "examples/drain.yaml"),
    "plan": ("plan", _SHOP, "--machines", ROOT / "examples/machines.csv"),
    "rightsize": (
        "rightsize",
        ROOT / "examples/rightsize/shop.yaml",
        *("--load", ROOT / "examples/rightsize/history.json", "--machines", ROOT / "examples/machines.csv"),
    ),
    "allocatable": ("allocatable", "--cpu", "8", "--memory", "32Gi", "--platform", "gke"),
}
