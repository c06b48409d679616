"""Pods that are valid, and that meet or break the Pod Security Standards in every way."""

from hypothesis import strategies as st

from tests.support import container, kube_object

APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
RESTRICTED = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}
PROFILES = [{"type": "RuntimeDefault"}, {"type": "Unconfined"}, {"type": "Localhost", "localhostProfile": "own"}]
SELINUX = [{"type": "container_t"}, {"type": "container_engine_t"}, {"type": "spc_t", "user": "u"}, {"role": "r"}]
CAPABILITIES = [{"add": ["CHOWN"]}, {"add": ["SYS_TIME", "NET_RAW"], "drop": ["ALL"]}, {"drop": ["all"]}]
CAPABILITIES += [{"add": ["NET_BIND_SERVICE"], "drop": ["ALL"]}]
SYSCTLS = ["kernel.shm_rmid_forced", "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_fin_timeout"]
SYSCTLS += ["net.ipv4.tcp_rmem", "net.ipv4.tcp_notsent_lowat", "kernel.msgmax"]
VOLUMES = [
    {},
    {"emptyDir": {}},
    {"secret": {"secretName": "s"}},
    {"persistentVolumeClaim": {"claimName": "c"}},
    {"csi": {"driver": "d.example.com"}},
    {"hostPath": {"path": "/var/log"}},
    {"nfs": {"server": "nfs.invalid", "path": "/"}},
    {"gcePersistentDisk": {"pdName": "d"}},
]
SHARED = {
    "runAsNonRoot": [True, False],
    "runAsUser": [0, 1000],
    "seccompProfile": PROFILES,
    "appArmorProfile": PROFILES,
    "seLinuxOptions": SELINUX,
}
OF_CONTAINER = {"allowPrivilegeEscalation": [True, False], "capabilities": CAPABILITIES, "privileged": [True, False]}


def some_of(chance, choices, share):
    return {key: chance.choice(values) for key, values in choices.items() if chance.random() < share}


def secured_container(chance, name, is_init, share, is_windows):
    context = dict(RESTRICTED) if chance.random() < 0.6 else {}
    context |= some_of(chance, SHARED | OF_CONTAINER | {"procMount": ["Default", "Unmasked"]}, share)
    if context.get("privileged"):
        context.pop("allowPrivilegeEscalation", None)
    if is_windows:
        context = {key: context[key] for key in ("runAsNonRoot",) if key in context}
    fields = {"securityContext": context}
    if chance.random() < share:
        port = chance.choice([80, 443, 8080]) + len(name)
        fields["ports"] = [{"containerPort": port, **some_of(chance, {"hostPort": [port]}, 0.6)}]
    if not is_init:
        handlers = [{kind: {"port": 80, "host": host}} for kind in ("httpGet", "tcpSocket") for host in ("", "b", "a")]
        fields |= some_of(chance, {"livenessProbe": handlers, "startupProbe": handlers}, share)
        fields |= some_of(chance, {"lifecycle": [{"preStop": handler} for handler in handlers]}, share)
    return container(name, **fields)


def secured_pod(chance):
    share = chance.choice([0.03, 0.1, 0.3])
    is_windows = chance.random() < 0.1
    apps = [secured_container(chance, name, False, share, is_windows) for name in ("web", "a")[: chance.randint(1, 2)]]
    inits = [secured_container(chance, "setup", True, share, is_windows) for _ in range(chance.randint(0, 1))]
    sysctls = [[{"name": name, "value": "1"} for name in chance.sample(SYSCTLS, 2)]]
    spec = {"containers": apps, "initContainers": inits}
    spec["volumes"] = [{"name": f"v{n}", **chance.choice(VOLUMES)} for n in range(3) if chance.random() < share]
    annotations = {}
    if is_windows:
        spec["os"] = {"name": "windows"}
        if chance.random() < 0.3:
            spec |= {"hostNetwork": True, "securityContext": {"windowsOptions": {"hostProcess": True}}}
        return kube_object("v1", "Pod", "web", spec=spec)

    spec["securityContext"] = some_of(chance, SHARED | {"sysctls": sysctls}, share)
    if any(each["securityContext"].get("procMount") == "Unmasked" for each in apps + inits):
        spec["hostUsers"] = False
    elif "sysctls" not in spec["securityContext"]:
        spec |= some_of(chance, {"hostNetwork": [True], "hostPID": [True], "hostIPC": [True, False]}, share)
    if "appArmorProfile" not in apps[0]["securityContext"]:
        annotations |= some_of(chance, {f"{APP_ARMOR}web": ["unconfined", "runtime/default", "localhost/own"]}, share)
    if "seccompProfile" not in spec["securityContext"]:
        annotations |= some_of(chance, {"seccomp.security.alpha.kubernetes.io/pod": ["unconfined"]}, share)
    return kube_object("v1", "Pod", "web", annotations=annotations, spec=spec)


def secured_pods():
    return st.randoms(use_true_random=True).map(secured_pod)
