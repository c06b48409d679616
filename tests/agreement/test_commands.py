"""All commands answer from one cluster, whichever way it is given. $AGREEMENT_SEEDS tries more worlds."""

import os
from collections import Counter

import pytest

from tests.agreement.worlds import MESH_MILLI, World
from tests.support import by_name, report

SEEDS = range(int(os.environ.get("AGREEMENT_SEEDS", "60")))
CANNOT_RUN = {"pod-refused", "quota-exceeded", "no-node-fits"}


def answers(world, state):
    return {
        command: report(command, world.subject, "--state", state)
        for command in ("show", "fit", "check", "quota", "diff")
    }


def rules_by_workload(check):
    rules = {}
    for finding in check["findings"]:
        rules.setdefault(finding["object"]["name"], set()).add(finding["rule"])
    return rules


def fixes_of(answer, name):
    findings = [each for each in answer["findings"] if each["object"]["name"] == name and each["rule"] in CANNOT_RUN]
    return {remedy["text"] for finding in findings for remedy in finding["remedies"]}


def disagreements(world, said, seen):
    shown, fit, changes = (
        by_name(said[c][key]) for c, key in (("show", "workloads"), ("fit", "workloads"), ("diff", "changes"))
    )
    admitted, rules = by_name(said["quota"]["namespaces"][0]["workloads"]), rules_by_workload(said["check"])
    of_diff = rules_by_workload(said["diff"])
    for app in world.applied:
        name, found = app.name, rules.get(app.name, set())
        cpu = (app.milli + MESH_MILLI * app.is_meshed) / 1000
        if {each["pod"]["requests"]["cpu"] for each in (shown[name], fit[name], changes[name]["after"])} != {cpu}:
            yield f"{name}: the charge differs"

        never_run = fit[name]["pending"] - fit[name]["waiting"]
        if bool(never_run) != bool(found & CANNOT_RUN):
            yield f"{name}: fit has {never_run} Pods that never run, and check says {found}"
        if fit[name]["placed"] + fit[name]["pending"] != admitted[name]["replicas"]:
            yield f"{name}: fit and quota want different numbers of Pods"
        is_quota_cause = "exceeded quota" in (fit[name]["reason"] or "")
        if fit[name]["placed"] > admitted[name]["admittedReplicas"] or (
            is_quota_cause
            and admitted[name]["runs"] == "always"
            and fit[name]["placed"] != admitted[name]["admittedReplicas"]
        ):
            yield f"{name}: fit places {fit[name]['placed']}, and quota admits {admitted[name]['admittedReplicas']}"

        verdict = (changes[name]["rollout"] or {}).get("verdict")
        if verdict == "stalls" and not said["check"]["failed"]:
            yield f"{name}: it stalls in diff, and check passes"
        # `admitted` is of the first Pod against the state, and diff goes on to when room has been given back.
        gets_in_later = any(
            each["object"]["name"] == name and each["message"].startswith("at first")
            for each in said["diff"]["findings"]
        )
        if never_run and admitted[name]["runs"] == "always" and verdict != "stalls" and not gets_in_later:
            yield f"{name}: not all its Pods run, and diff says {verdict}"
        is_same_fix = fixes_of(said["check"], name) == fixes_of(said["diff"], name) >= fixes_of(said["show"], name)
        if changes[name]["change"] != "unchanged" and not is_same_fix:
            yield f"{name}: show, check and diff offer different fixes"
        is_changed = changes[name]["change"] != "unchanged"
        if is_changed and found & CANNOT_RUN != of_diff.get(name, set()) & CANNOT_RUN:
            yield f"{name}: check says {found}, and diff says {of_diff.get(name)}"
        seen.update([*found, verdict, *["waiting"] * bool(fit[name]["waiting"])])


def test_the_commands_agree():
    seen = Counter()
    for seed in SEEDS:
        world = World(seed)
        said = answers(world, world.dump)
        assert list(disagreements(world, said, seen)) == [], seed

        assumed = {command: {each["id"] for each in answer["assumptions"]} for command, answer in said.items()}
        assert assumed["show"] <= assumed["quota"], seed
        # How long a CronJob runs bears on the peak alone, which fit does not report.
        assert assumed["quota"] - {"cronjob-length"} <= assumed["fit"] <= assumed["check"], seed
        assert assumed["fit"] <= assumed["diff"], seed
    assert {*CANNOT_RUN, "rollout-stalls", "stalls", "slow", "completes", "waiting"} <= set(seen)


def test_a_stateful_set_may_lose_the_room_for_its_next_claim():
    world = World(209)
    assert list(disagreements(world, answers(world, world.dump), Counter())) == []


def verdicts(said):
    return {
        "show": [(each["name"], each["admitted"], each["steady"], each["peak"]) for each in said["show"]["workloads"]],
        "fit": [(each["name"], each["placed"], each["pending"], each["waiting"]) for each in said["fit"]["workloads"]],
        "check": rules_by_workload(said["check"]),
        "quota": [
            (each["name"], each["admittedReplicas"], each["room"])
            for each in said["quota"]["namespaces"][0]["workloads"]
        ],
        "diff": [(each["name"], (each["rollout"] or {}).get("verdict")) for each in said["diff"]["changes"]],
    }


@pytest.mark.parametrize("is_plain", [True, False], ids=["manifests too", "with sidecars"])
def test_manifests_a_dump_and_a_snapshot_of_one_cluster_agree(is_plain, tmp_path):
    for seed in SEEDS[::2]:
        world = World(seed, is_plain)
        of_dump = verdicts(answers(world, world.dump))
        assert verdicts(answers(world, world.snapshot(tmp_path))) == of_dump, seed
        if is_plain:
            assert verdicts(answers(world, world.manifests)) == of_dump, seed


def test_a_cluster_at_rest_is_the_same_in_either_role(tmp_path):
    for seed in SEEDS[::2]:
        world = World(seed)
        for given in ([world.dump], ["--state", world.dump], ["--state", world.snapshot(tmp_path)]):
            placed = {each["name"]: (each["placed"], each["pending"]) for each in report("fit", *given)["workloads"]}
            running = Counter(pod["metadata"]["labels"]["app"] for pod in world.pods)
            assert placed == {app.name: (running[app.name], 0) for app in world.running}, seed
