"""Generated claims and volumes against the real scheduler and volume binder, one Pod at a time."""

import random

import pytest

from tests.conformance.client import path_of
from tests.conformance.comparison import scaled
from tests.conformance.control_plane import wait_until
from tests.support import by_name, node, pod, report
from tests.volumes import objects
from tests.volumes.objects import HOST, MANY, ONCE, ONE_POD, STATIC, ZONE

CONTROL_PLANE = {"scheduler": True, "controllers": ["persistentvolume-binder"]}
SELECTED_NODE = "volume.kubernetes.io/selected-node"
PODS = 5


class World:
    """A cluster of its own: it has the only Nodes, and every name in it starts with its namespace's."""

    def __init__(self, plane, seed):
        self.plane, self.api, self.random = plane, plane.api, random.Random(seed)
        self.name = plane.namespace(f"w{seed}")
        self.driver = f"{self.name}.example.com"
        self.objects = []
        self.claims = []
        self.nodes = [f"{self.name}-n{number}" for number in range(self.random.randint(2, 4))]
        self._add_drivers()
        self._add_classes()
        for number in range(self.random.randint(2, 6)):
            self._add_free_volume(f"{self.name}-free{number}")
        for name in self.nodes:
            zone = self.random.choice(["a", "a", "b", "b", "c", None])
            self.objects.append(plane.add_node(node(name, labels={ZONE: zone} if zone else {})))

    def add(self, item):
        self.objects.append(self.api.create(item, self.name))
        return self.objects[-1]

    def _add_drivers(self):
        self.add(objects.csi_driver(self.driver, storageCapacity=self.random.random() < 0.6))
        for zone in self.random.sample("abc", 2):
            most = {"maximumVolumeSize": "5Gi"} if self.random.random() < 0.3 else {}
            self.add(objects.capacity(zone, zone, self.random.choice(["8Gi", "30Gi"]), f"{self.name}-dynamic", **most))
        for name in self.nodes:
            self.add(objects.csi_node(name, self.random.choice([None, 1, 2, 3]), self.driver))

    def _add_classes(self):
        zones = self.random.choice([(), ("a",), ("a", "b")])
        self.add(objects.storage_class(f"{self.name}-dynamic", self.driver, zones=zones))
        self.add(objects.storage_class(f"{self.name}-local", STATIC))
        self.add(objects.storage_class(f"{self.name}-immediate", STATIC, "Immediate"))

    def _volume(self, name, size, mode, storage_class, **fields):
        source = {"csi": {"driver": self.driver, "volumeHandle": name}}
        return objects.volume(name, size, mode, f"{self.name}-{storage_class}", **fields, **source)

    def _add_available(self, volume):
        name = self.add(volume)["metadata"]["name"]
        wait_until(lambda: self.api.get("PersistentVolume", name)["status"]["phase"] == "Available", "the binder")

    def _add_free_volume(self, name):
        # No two have the same size, since the scheduler breaks such a tie by the order of a map.
        size = f"{self.random.choice([4, 9, 19]) * 1024 + len(self.objects)}Mi"
        kind = self.random.choice(["local", "local", "local", "dynamic"])
        self._add_available(self._volume(name, size, ONCE, kind, reach=(HOST, self.random.choice(self.nodes))))
        if self.random.random() < 0.2:
            self.add(objects.attachment(name, self.random.choice(self.nodes), self.driver))

    def claim(self):
        """The name of an earlier claim, of a new one, or of none."""
        choice, name = self.random.choice, f"c{len(self.objects)}"
        kind = choice(["earlier"] * 6 + ["bound"] * 6 + ["local", "dynamic"] * 5 + ["immediate", "missing"])
        if kind == "earlier" and self.claims:
            return choice(self.claims)
        if kind in ("earlier", "bound"):
            self._add_bound(name)
        elif kind != "missing":
            self.add(objects.claim(name, size=choice(["3Gi", "6Gi", "10Gi"]), storage_class=f"{self.name}-{kind}"))
        self.claims.append(name)
        return name

    def _add_bound(self, name):
        choice = self.random.choice
        where = choice([{}, {"reach": (ZONE, *choice(["a", "b", "ab"]))}, {"labels": {ZONE: choice(["a", "b__c"])}}])
        mode, volume = choice([ONCE, MANY, ONE_POD, ONE_POD]), f"{self.name}-{name}"
        self._add_available(self._volume(volume, "10Gi", mode, "bound", **where))
        self.add(objects.claim(name, mode=mode, storage_class=f"{self.name}-bound", volumeName=volume))
        wait_until(lambda: self.get_claim(name)["status"]["phase"] == "Bound", "the binder")

    def get_claim(self, name):
        return self.api.get("PersistentVolumeClaim", name, self.name)

    def state(self):
        items = []
        for item in self.objects:
            meta = item["metadata"]
            items.append(self.api.request("GET", path_of(item["kind"], self.name, meta["name"], item["apiVersion"])))
        return items

    def provision(self, name):
        """Does what a provisioner would, once the scheduler has chosen a node for the claim."""
        claim = self.get_claim(name)
        chosen = claim and claim["metadata"].get("annotations", {}).get(SELECTED_NODE)
        volume = f"{self.name}-{name}"
        if chosen and not self.api.get("PersistentVolume", volume):
            size = claim["spec"]["resources"]["requests"]["storage"]
            disk = self._volume(volume, size, ONCE, "dynamic", reach=(HOST, chosen))
            disk["spec"]["claimRef"] = {"namespace": self.name, "name": name, "uid": claim["metadata"]["uid"]}
            self.add(disk)

    def verdict(self, subject, claims):
        """The node that the scheduler chose, or its message."""
        created = self.api.create(subject)

        def decided():
            stored = self.api.get("Pod", subject["metadata"]["name"], self.name)
            if stored["spec"].get("nodeName"):
                return stored["spec"]["nodeName"], None
            for condition in stored["status"].get("conditions", ()):
                if condition.get("reason") == "Unschedulable":
                    return None, condition["message"]
            for name in claims:
                self.provision(name)
            return None

        chosen, message = wait_until(decided, "the scheduler")
        if chosen:
            self.objects.append(created)
        else:
            self.api.delete(created)
        return chosen, message

    def await_scheduler(self):
        """Its caches are filled side by side, so this gives them the time of one more Pod."""
        probe = self.api.create(pod("probe", namespace=self.name, nodeSelector={HOST: self.nodes[-1]}))
        wait_until(lambda: self.api.get("Pod", "probe", self.name)["spec"].get("nodeName"), "the probe")
        self.api.delete(probe)


@pytest.fixture(params=range(scaled(8)))
def world(plane, request):
    made = World(plane, request.param)
    yield made
    # The binder goes through every claim and volume each second, so none is left behind.
    for item in reversed(made.objects):
        if item["kind"] in ("PersistentVolume", "PersistentVolumeClaim"):
            plane.api.patch(item, {"metadata": {"finalizers": None}})
        plane.api.delete(item)


def test_the_scheduler_takes_a_node_that_we_allow_and_fails_in_our_words(plane, world):
    for number in range(PODS):
        claims = sorted({world.claim() for _ in range(world.random.choice([1, 1, 2]))})
        subject = pod(f"p{number}", {"cpu": "1"}, namespace=world.name, volumes=objects.mounts(*claims))
        world.await_scheduler()
        # With one of its claims, a dump is taken to hold all those of the namespace.
        state = [*world.state(), objects.stored(objects.claim("other", namespace=world.name))]
        chosen, message = world.verdict(subject, claims)
        if chosen:
            subject["spec"]["nodeSelector"] = {HOST: chosen}
        ours = by_name(report("fit", subject, "--state", state, "--kube-version", plane.version)["workloads"])
        expected = message and message.split(". ")[0].rstrip(".") + "."
        assert ours[f"p{number}"]["reason"] == expected, (number, claims, chosen)
