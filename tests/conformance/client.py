"""A small keep-alive client for the API server that `control_plane` starts."""

import http.client
import json
import select
import ssl
import time
from urllib.parse import urlencode

# Long, because it only runs out when a test is failing anyway, and a busy machine must not fail one.
PATIENCE = 180
CLUSTER_SCOPED = {"Namespace", "Node", "PriorityClass", "RuntimeClass", "ClusterRole", "ClusterRoleBinding"}
CLUSTER_SCOPED |= {"CustomResourceDefinition", "PersistentVolume", "StorageClass", "MutatingWebhookConfiguration"}
CLUSTER_SCOPED |= {"CSIDriver", "CSINode", "VolumeAttachment"}
CLUSTER_SCOPED |= {"DeviceClass", "ResourceSlice"}
GROUPS = {
    "resource.k8s.io/v1": ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate"),
    "apps/v1": ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"),
    "batch/v1": ("Job", "CronJob"),
    "autoscaling/v2": ("HorizontalPodAutoscaler",),
    "policy/v1": ("PodDisruptionBudget",),
    "node.k8s.io/v1": ("RuntimeClass",),
    "scheduling.k8s.io/v1": ("PriorityClass",),
    "storage.k8s.io/v1": ("StorageClass",),
    "apiextensions.k8s.io/v1": ("CustomResourceDefinition",),
    "rbac.authorization.k8s.io/v1": ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"),
}
API_VERSIONS = {kind: version for version, kinds in GROUPS.items() for kind in kinds}


class Refused(Exception):
    """An answer other than success. `message` is the server's whole text."""

    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")
        self.code, self.message = code, message


def wait_until(probe, what="a condition", timeout=PATIENCE):
    """The first true result of `probe()`."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return result


def path_of(kind, namespace=None, name=None, api_version=None):
    version = api_version or API_VERSIONS.get(kind, "v1")
    word = kind.lower()
    plural = f"{word}es" if word.endswith("s") else f"{word[:-1]}ies" if word.endswith("y") else f"{word}s"
    scope = f"/namespaces/{namespace}" if namespace and kind not in CLUSTER_SCOPED else ""
    return f"/{'api' if version == 'v1' else 'apis'}/{version}{scope}/{plural}{f'/{name}' if name else ''}"


def _path_to(item):
    metadata = item["metadata"]
    return path_of(item["kind"], metadata.get("namespace", "default"), metadata["name"], item["apiVersion"])


class Client:
    """Objects are plain dicts. Keyword arguments that are left over become the query, as in `dryRun="All"`.

    One client is one connection: give each thread its own, from `ControlPlane.client()`.
    """

    def __init__(self, port, certificate, token=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(certificate)
        self._connection = http.client.HTTPSConnection("127.0.0.1", port, context=context, timeout=PATIENCE)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def close(self):
        self._connection.close()

    def request(self, method, path, body=None, content_type="application/json", **query):
        """The answer, decoded if it is JSON. `body` may be bytes. Raises `Refused`."""
        idle = self._connection.sock
        if idle and select.select([idle], [], [], 0)[0]:  # The server has hung up since the last answer.
            self.close()
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        target = f"{path}?{urlencode(query)}" if query else path
        try:
            self._connection.request(method, target, data, self._headers | {"Content-Type": content_type})
            response = self._connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException):
            self.close()
            raise
        answer = json.loads(text) if "json" in response.getheader("Content-Type", "") else text
        if response.status >= 300:
            raise Refused(response.status, answer.get("message", text) if isinstance(answer, dict) else text)
        return answer

    def create(self, item, namespace=None, **query):
        """The stored object. It goes to `namespace`, else to its own, else to `default`."""
        namespace = namespace or item["metadata"].get("namespace", "default")
        if item["kind"] not in CLUSTER_SCOPED:
            item = item | {"metadata": item["metadata"] | {"namespace": namespace}}
        return self.request("POST", path_of(item["kind"], namespace, None, item["apiVersion"]), item, **query)

    def get(self, kind, name, namespace="default"):
        """The object, or None if there is none."""
        try:
            return self.request("GET", path_of(kind, namespace, name))
        except Refused as refusal:
            if refusal.code != 404:
                raise
            return None

    def list(self, kind, namespace=None, **query):
        """The objects of one namespace or of all, each with its `apiVersion` and `kind`."""
        answer = self.request("GET", path_of(kind, namespace), **query)
        return [{"apiVersion": answer["apiVersion"], "kind": kind} | item for item in answer["items"]]

    def patch(self, item, changes, subresource="", strategic=False):
        """A JSON merge patch of a stored object, or a strategic one, which merges containers by name."""
        content_type = f"application/{'strategic-' if strategic else ''}merge-patch+json"
        return self.request("PATCH", f"{_path_to(item)}/{subresource}".rstrip("/"), changes, content_type)

    def replace(self, item):
        return self.request("PUT", _path_to(item), item)

    def patch_status(self, item, status):
        return self.patch(item, {"status": status}, "status")

    def delete(self, item):
        """Deletes a stored object at once, since no kubelet would confirm it. One that is already gone is fine."""
        try:
            self.request("DELETE", _path_to(item), gracePeriodSeconds=0, propagationPolicy="Background")
        except Refused as refusal:
            if refusal.code != 404:
                raise

    def delete_all(self, kind, namespace=None):
        self.request("DELETE", path_of(kind, namespace), gracePeriodSeconds=0, propagationPolicy="Background")
