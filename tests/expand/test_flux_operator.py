"""FluxInstance and ResourceSet, with templates that need no Go functions."""

import pytest
import yaml

from tests.expand.trees import app, config_map, errors, figures, kustomization, left_out, refusal, write
from tests.support import kube_object, report

VERSION = "fluxcd.controlplane.io/v1"
TENANT = app("web", "<< inputs.cpu >>", namespace="<< inputs.tenant >>", replicas="<< inputs.count >>")
INPUTS = [{"tenant": "a", "cpu": "1", "count": "2"}, {"tenant": "b", "cpu": "250m", "count": "3"}]
BOTH = {"a/web": (2, 1), "b/web": (3, 0.25)}


def instance(path, **sync):
    sync = {"kind": "OCIRepository", "url": "oci://example.invalid/fleet", "ref": "latest", "path": path, **sync}
    return kube_object(VERSION, "FluxInstance", "flux", "flux-system", spec={"sync": sync})


def resource_set(**spec):
    return kube_object(VERSION, "ResourceSet", "tenants", "flux-system", spec=spec)


def provider(name, kind="Static", labels=None, **values):
    spec = {"type": kind, "defaultValues": values}
    return kube_object(VERSION, "ResourceSetInputProvider", name, "flux-system", labels, spec=spec)


@pytest.mark.parametrize("source", ["flux-system", "fleet"])
def test_each_instance_is_the_root_of_an_environment(source):
    post_build = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    apps = kustomization("apps", "./apps", sourceRef={"kind": "OCIRepository", "name": source}, postBuild=post_build)
    for name, count in (("one", "1"), ("two", "2")):
        write({f"clusters/{name}/flux-system/instance.yaml": instance(f"clusters/{name}", name=source)})
        write({f"clusters/{name}/apps.yaml": [apps, config_map("vars", COUNT=count)]})
    write({"apps/web.yaml": app(replicas="${COUNT}", namespace="shop")})
    answer = report("show", ".")
    assert (list(figures(answer).values()), answer["findings"], left_out(answer)) == ([(1, 0.1), (2, 0.1)], [], [])


def test_an_instance_that_the_repository_installs_further_down_is_no_cycle():
    write({"cluster/apps.yaml": kustomization("apps", "./apps")})
    write({"apps/all.yaml": [instance("cluster", kind="GitRepository"), app(namespace="shop")]})
    assert (figures("."), errors()) == ({"shop/web": (1, 0.1)}, set())


@pytest.mark.parametrize(
    "body",
    [
        {"resources": [TENANT]},
        {"resourcesTemplate": yaml.safe_dump(TENANT)},
        {"steps": [{"name": "first", "resources": [TENANT]}]},
    ],
)
def test_each_input_makes_its_objects(body):
    write({"set.yaml": resource_set(inputs=INPUTS, **body)})
    answer = report("show", ".")
    assert (figures(answer), left_out(answer)) == (BOTH, [])
    assert answer["workloads"][0]["source"]["file"] == "set.yaml"


def test_the_first_of_one_name_counts_and_a_disabled_one_does_not():
    shared = app("shared", "<< inputs.cpu >>", namespace="shop")
    off = app("off", namespace="shop", annotations={"fluxcd.controlplane.io/reconcile": "disabled"})
    write({"set.yaml": resource_set(inputs=INPUTS, resources=[shared, off])})
    assert figures(".") == {"shop/shared": (1, 1)}


def test_a_copied_config_map_gives_variables_to_a_generated_kustomization():
    copy = kube_object(
        "v1", "ConfigMap", "vars", "a", annotations={"fluxcd.controlplane.io/copyFrom": "flux-system/all"}
    )
    pointer = kustomization("apps", "./apps", postBuild={"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]})
    pointer["metadata"]["namespace"] = "a"
    write({"sync/set.yaml": [resource_set(resources=[copy, pointer]), config_map("all", COUNT="4")]})
    write({"apps/web.yaml": app(replicas="${COUNT}", namespace="a")})
    assert figures(".") == {"a/web": (4, 0.1)}


def test_inputs_from_static_providers():
    providers = [provider("one", **INPUTS[0]), provider("two", labels={"team": "x"}, **INPUTS[1]), provider("other")]
    references = [{"name": "one"}, {"selector": {"matchLabels": {"team": "x"}}}]
    write({"set.yaml": resource_set(inputsFrom=references, resources=[TENANT]), "providers.yaml": providers})
    assert figures(".") == BOTH


def test_permuted_inputs_go_by_the_name_of_their_provider():
    web = app("web", "<< inputs.my_size.cpu >>", namespace="<< inputs.tenants.tenant >>")
    spec = {"inputs": INPUTS, "inputsFrom": [{"name": "my-size"}], "inputStrategy": {"name": "Permute"}}
    write({"set.yaml": [resource_set(resources=[web], **spec), provider("my-size", cpu="2")]})
    assert figures(".") == {"a/web": (1, 2), "b/web": (1, 2)}


def test_a_provider_that_asks_a_server_is_left_out_until_the_state_has_it():
    asking = provider("previews", "GitHubPullRequest")
    write({"set.yaml": [resource_set(inputsFrom=[{"name": "previews"}], resources=[TENANT]), asking]})
    assert "which asks a server" in left_out(report("show", "."))[0]
    assert figures([".", "--state", asking | {"status": {"exportedInputs": INPUTS}}]) == BOTH


def test_an_object_with_no_namespace():
    write({"set.yaml": resource_set(resources=[app()])})
    assert "Deployment web has no namespace" in refusal()


def test_two_steps_with_the_same_object():
    steps = [{"name": name, "resources": [app(namespace="shop")]} for name in ("first", "second")]
    write({"set.yaml": resource_set(steps=steps)})
    assert "two steps have Deployment shop/web" in refusal()
