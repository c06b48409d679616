"""A Pod with hundreds of containers is explained in a size that grows only as they do."""

from tests.support import container, pod, report, run, sidecar


def crowded(count):
    inits = []
    for index in range(count):
        inits += [sidecar(f"s{index}", {"cpu": "10m"}), container(f"i{index}", {"cpu": "100m"})]
    return pod(requests={"cpu": "1m"}, initContainers=inits)


def test_early_sidecars_stand_as_one_part_with_the_same_sum():
    [explained] = report("explain", crowded(30))["workloads"]
    steps = {step["id"]: step for step in explained["steps"]}
    # The last init container starts beside all 30 sidecars.
    assert explained["pod"]["requests"]["cpu"] == steps["charge"]["value"] == steps["init"]["value"] == 0.4
    assert "i29 (100m) beside s0 to s29 (300m)" in steps["init"]["text"]
    assert steps["run"]["value"] == 0.301


def test_the_size_of_the_explanation_is_linear():
    small, large = (len(run("explain", crowded(count), "-o", "json").out) for count in (50, 200))
    assert large < 4.2 * small
