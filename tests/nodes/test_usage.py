import json

from tests.support import MI, ROOT, by_name, report

NODE, TOP = ROOT / "examples/busy-node.yaml", ROOT / "examples/busy-node-top.txt"


def test_saved_kubectl_top_gives_the_use_of_nodes_and_containers():
    answer = report("nodes", NODE, "--usage", TOP, "--containers")
    assert answer["nodes"][0]["used"] == {"cpu": 0.687, "memory": (30 + 2900 + 600 + 1700) * MI}
    assert by_name(answer["pods"])["db-0"]["containers"][0]["used"] == {"cpu": 0.41, "memory": 2900 * MI}


def test_a_nodes_own_figure_outranks_the_sum_of_its_pods():
    top = "NAME CPU(cores) CPU% MEMORY(bytes) MEMORY%\nworker-1 900m 46% 6000Mi 99%\n"
    answer = report("nodes", NODE, TOP, "--usage", "-", stdin=top)
    assert answer["nodes"][0]["used"] == {"cpu": 0.9, "memory": 6000 * MI}


def test_a_kubelets_summary_gives_cpu_in_nanocores():
    def used(nanocores, mebibytes):
        return {"cpu": {"usageNanoCores": nanocores}, "memory": {"workingSetBytes": mebibytes * MI}}

    web = {"podRef": {"namespace": "shop", "name": "web"}, "containers": [{"name": "app", **used(1_000_001, 7)}]}
    summary = {"node": {"nodeName": "worker-1", **used(1_500_000_000, 100)}, "pods": [web]}
    answer = report("nodes", NODE, "--usage", "-", "--pods", stdin=json.dumps(summary))
    assert answer["nodes"][0]["used"] == {"cpu": 1.5, "memory": 100 * MI}
    assert by_name(answer["pods"])["web"]["used"] == {"cpu": 0.002, "memory": 7 * MI}
