"""Machine types from a CSV and from the clouds' own listings."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from podledger.inputs.machines.catalogue import Catalogues
from podledger.inputs.machines.spreadsheet import read_csv
from podledger.model.errors import InputError
from podledger.model.node import Taint
from podledger.model.quantity import GI, MI
from podledger.reports.assumptions import caveats
from tests.plan.support import app, plan
from tests.support import pod_spec, workload

HEADER = "name,cpu,memory,price\n"


@pytest.fixture
def read(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "m.csv").write_bytes(text.encode(encoding))
        return Catalogues(fetch=False, cache=False, progress=print).read(str(tmp_path / "m.csv"))

    return from_text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (HEADER + "a,2,7.5Gi,0.096\nb,64,1024Gi,1.536", "utf-8"),
        ("Name;CPU;Memory (GiB);Price\r\na;2;7,5;0,096 €\r\nb;64;1.024;1,536 €\r\n", "utf-8-sig"),
        ("Preise März;;;\r\n;;;\r\nNAME;vCPUs;RAM [GB];Price\r\na;2;7,5;€ 0,096\r\n;;;\r\nb;64;1024;€ 1,536", "cp1252"),
        ("price\tmemory_mib\tcores\tinstance type\n$0.096\t7,680\t2\ta\n$1.536\t1,048,576\t64\tb\n", "utf-16"),
        ('sep=,\nname, cpu, memory, price\n"a","2,0","7,5 GiB","0,096"\nb,64000m,1 TiB,"1,536"\n', "utf-8"),
        (
            "name,cpu,memory,price,\r,cores,GiB,USD/h\ra,2,7.5,9.6E-02,\rb,64,1 024,1.536,\rTotal,66,1031.5,1.632",
            "utf-8",
        ),
        ("name,cpu,memory（Gi）,hourly price\na,２,7.5,0.096\nb,64,1024,1.536\nSource: our contract\n", "utf-8"),
    ],
)
def test_a_spreadsheet_gives_the_same_machines_however_it_is_saved(read, text, encoding):
    found = [(t.name, t.machine.cpu, t.machine.memory, t.price) for t in read(text, encoding).types]
    assert found == [("a", 2000, 7680 * MI, Fraction("0.096")), ("b", 64_000, 1024 * GI, Fraction("1.536"))]


def test_the_optional_columns(read):
    header = "name,cpu,memory,Price (€/month),Max Pods,storage,nvidia.com/gpu,extended resources,labels,taints,zone"
    row = 'g,8,32Gi,900,58,100Gi,2,hugepages-2Mi=1Gi example.com/fpga=1,"a=b, c=d",gpu=true:NoSchedule;x:NoExecute,y z'
    catalogue = read(f"{header},kubernetes.io/arch,owner\n{row},arm64,ops")
    (found,) = catalogue.types
    assert (found.machine.max_pods, found.machine.ephemeral_storage) == (58, 100 * GI)
    assert found.machine.extended == {"nvidia.com/gpu": 2000, "hugepages-2Mi": GI, "example.com/fpga": 1000}
    assert found.labels == {"a": "b", "c": "d", "kubernetes.io/arch": "arm64"}
    assert found.taints == (Taint("gpu", "true", "NoSchedule"), Taint("x", "", "NoExecute"))
    assert (found.zones, catalogue.currency, catalogue.period) == (("y", "z"), "€", "month")
    assert caveats(catalogue.assumptions)[0].message.endswith("are not read: owner")


def test_gb_is_the_vendors_word_for_gi_and_a_bare_g_is_decimal(read):
    catalogue = read(HEADER + "a,2,8 GB,1\nb,2,8G,1")
    assert [found.machine.memory for found in catalogue.types] == [8 * GI, 8 * 10**12]
    assert "GB of memory is read as Gi" in caveats(catalogue.assumptions)[0].message


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (HEADER + "a,2,8192,1", ":2: memory: 8192 has no unit, in the cell or in the header"),
        ("name;cpu;memory;price\na;2;8Gi;1.234", ':2: price: "1.234" may mean 1.234 or 1234'),
        (HEADER + 'a,2,8Gi,"1,234"', '"1,234" may mean 1.234 or 1234'),
        (HEADER + "a,2,8Gi,1,5", ":2: this row has more cells than the header"),
        (HEADER + "a,2,8Gi,1\nb,2,8Gi,", ":3: b has no price, and others have"),
        (HEADER + "a,2,8Gi,$1\nb,2,8Gi,€1", ":3: price: this price is in €, and an earlier one in $"),
        (HEADER + "a,2,8Gi,1/h\nb,2,8Gi,700/month", "in month, and an earlier one in hour"),
        (HEADER + "a,2,8Gi,1\na,4,8Gi,2", ':3: "a" is on line 2 too'),
        (HEADER + "a,2,8Gi,0", "a price of 0 cannot be right"),
        (HEADER + "a,2,8Gi,-1", "below zero"),
        (HEADER + "a,2,8Gi,#DIV/0!", "is not a price"),
        (HEADER + "a,2,8Mi,1", "no machine has 8Mi memory"),
        (HEADER + "a,1e99,8Gi,1", "no machine has so much cpu"),
        (HEADER + "a,,8Gi,1", ":2: cpu: this cell is empty"),
        ("name,cpu,memory,prise\na,2,8Gi,1", 'the column "prise" is not understood\n  fix: name it price'),
        ("name,cpu,memory,spot price\na,2,8Gi,1", "name it price"),
        ("name,cpu,cores,memory\na,2,2,8Gi", '"cpu" and "cores" say the same thing'),
        ("name,cpu,memory,taints\na,2,8Gi,gpu=true", "gpu=true:NoSchedule"),
        ("name,cpu,price\na,2,1", ":1: the header has no column memory"),
        (HEADER, "there is no machine in it"),
        ("PK\x03\x04", "save the sheet as CSV"),
        ('{"InstanceTypes": [\n{', ":2: broken JSON"),
        ('{"InstanceTypes": [{"InstanceType": "a"}]}', "item 1: Object missing required field `VCpuInfo`"),
        ('{"InstanceTypes": [], "NextToken": "x"}', "one page of a longer list"),
        ('{"kind": "NodeList"}', "Nodes go after --state"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named(read, text, said):
    with pytest.raises(InputError) as raised:
        read(text)
    assert said in str(raised.value)


@given(st.lists(st.lists(st.text("01.,e' GiB$-=:\"", max_size=7), max_size=8), max_size=3))
def test_no_cell_makes_the_reader_crash(rows):
    text = "name;cpu;memory;price;pods;labels;taints;extended\n" + "\n".join(map(";".join, rows))
    try:
        types = read_csv(text, "m.csv").types
    except InputError as error:
        assert all(problem.line and problem.fix for problem in error.problems)
    else:
        assert all(found.machine.cpu > 0 and found.machine.memory > 0 for found in types)


def aws(name, cores, mib, interfaces, addresses, arch="x86_64", **more):
    cards = [{"NetworkCardIndex": index, "MaximumNetworkInterfaces": n} for index, n in enumerate(interfaces)]
    network = {"MaximumNetworkInterfaces": sum(interfaces), "Ipv4AddressesPerInterface": addresses}
    return {
        "InstanceType": name,
        "VCpuInfo": {"DefaultVCpus": cores},
        "MemoryInfo": {"SizeInMiB": mib},
        "ProcessorInfo": {"SupportedArchitectures": [arch]},
        "NetworkInfo": network | {"DefaultNetworkCardIndex": 0, "NetworkCards": cards},
        **more,
    }


def test_aws(read):
    gpus = {"Gpus": [{"Name": "A100", "Manufacturer": "NVIDIA", "Count": 8}]}
    items = [aws("m6g.large", 2, 8192, [3], 10, "arm64"), aws("p4d.24xlarge", 96, 1179648, [15] * 4, 50, GpuInfo=gpus)]
    small, large = read(json.dumps({"InstanceTypes": [*items, aws("mac2", 8, 16384, [8], 30, "arm64_mac")]})).types
    assert (small.machine.eni_pods, small.labels, small.price) == (29, {"kubernetes.io/arch": "arm64"}, None)
    assert (large.machine.eni_pods, large.machine.extended) == (737, {"nvidia.com/gpu": 8000})


def test_an_eks_node_has_the_allocatable_that_karpenter_publishes():
    listing = json.dumps({"InstanceTypes": [aws("m5.large", 2, 8192, [3], 10)]})
    (machine,) = plan([app("web", 30, "10m", "10Mi")], listing, "--platform", "eks")["machines"]
    assert (machine["count"], machine["allocatable"]) == (2, {"cpu": 1.93, "memory": 6903 * 2**20, "pods": 29})


def test_gcloud_lists_a_type_once_for_each_zone(read):
    small = {"name": "e2-small", "guestCpus": 2, "memoryMb": 2048, "isSharedCpu": True}
    cards = [{"guestAcceleratorCount": 1, "guestAcceleratorType": "nvidia-l4"}]
    items = [small | {"zone": "b"}, small | {"zone": "a"}, small | {"name": "old", "deprecated": {"state": "OBSOLETE"}}]
    items.append({"name": "g2-standard-4", "guestCpus": 4, "memoryMb": 16384, "accelerators": cards})
    shared, gpu = read(json.dumps(items)).types
    assert (shared.zones, shared.machine.variants, shared.machine.memory) == (("a", "b"), {"shared-core"}, 2 * GI)
    assert gpu.machine.extended == {"nvidia.com/gpu": 1000}


@pytest.mark.parametrize("key", ["memoryInMB", "memoryInMb"])
def test_az(read, key):
    (found,) = read(json.dumps([{"name": "Standard_D2s_v5", "numberOfCores": 2, key: 8192}]), "utf-16").types
    assert (found.name, found.machine.cpu, found.machine.memory) == ("Standard_D2s_v5", 2000, 8 * GI)


@pytest.mark.parametrize("title", ["arch", "Architecture", "CPU_Arch", "Supported architectures", "kubernetes.io/arch"])
def test_the_architecture_becomes_its_label(read, title):
    cells = {"x86_64": "amd64", "AMD64": "amd64", '"i386, x86_64"': "amd64", "aarch64": "arm64", "Arm": "arm64"}
    rows = "".join(f"m{index},2,8Gi,1,{cell}\n" for index, cell in enumerate(cells))
    catalogue = read(f"name,cpu,memory,price,{title}\n{rows}")
    assert [each.labels for each in catalogue.types] == [{"kubernetes.io/arch": value} for value in cells.values()]
    assert not catalogue.assumptions


def test_the_operating_system_and_the_region_become_their_labels(read):
    linux, windows = read("name,cpu,memory,OS,Region\na,2,8Gi,Ubuntu 24.04,eu\nb,2,8Gi,Windows Server 2022,").types
    assert linux.labels == {"kubernetes.io/os": "linux", "topology.kubernetes.io/region": "eu"}
    assert windows.labels == {"kubernetes.io/os": "windows"}


@pytest.mark.parametrize(
    ("titles", "cells", "said"),
    [
        ("arch", "64-bit", "not one known architecture"),
        ("arch", "amd64 arm64", "not one known architecture"),
        ("os", "Linux/Windows", "not one known operating system"),
        ("arch,labels", "arm64,kubernetes.io/arch=amd64", "both arm64 and amd64"),
        ("arch,kubernetes.io/arch", "arm64,arm64", "say the same thing"),
        ("karpenter.sh/capacity-type", "spot", "label:karpenter.sh/capacity-type"),
    ],
)
def test_a_label_that_cannot_be_told_is_an_error(read, titles, cells, said):
    with pytest.raises(InputError) as caught:
        read(f"name,cpu,memory,{titles}\na,2,8Gi,{cells}")
    assert said in f"{caught.value.problems[0].message} {caught.value.problems[0].fix}"


def test_amd64_pods_get_no_arm_machine():
    table = "name,cpu,memory,price,arch\nintel,8,16Gi,0.34,amd64\narm,8,16Gi,0.29,arm64\n"
    for arch, machine in (("amd64", "intel"), ("arm64", "arm")):
        pods = workload(spec=pod_spec({"cpu": "1", "memory": "1Gi"}, nodeSelector={"kubernetes.io/arch": arch}))
        assert [each["name"] for each in plan([pods], table)["machines"]] == [machine]


@pytest.mark.parametrize(
    ("title", "complete"),
    [("GPU model", False), ("spot", False), ("Physical Processor", False), ("archtecture", False), ("owner", True)],
)
def test_an_unread_column_that_may_bear_on_placement_makes_a_plan_incomplete(title, complete):
    assert plan([app("web", 1, "1", "1Gi")], f"name,cpu,memory,price,{title}\na,4,8Gi,1,x\n")["complete"] == complete


def test_azure_names_arm_sizes_with_a_p(read):
    names = ("Standard_D4ps_v5", "Standard_B2pls_v2", "Standard_D4ads_v5", "Standard_NP10s", "Standard_NV6_Promo")
    sizes = [{"name": name, "numberOfCores": 4, "memoryInMB": 8192} for name in names]
    assert [each.labels.get("kubernetes.io/arch") for each in read(json.dumps(sizes)).types] == ["arm64"] * 2 + [
        None
    ] * 3
