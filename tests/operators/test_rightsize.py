"""Advice for an operator's Pods is tried with its new sizes."""

from tests.operators.objects import asks, custom
from tests.rightsize.histories import advise, recommended, rules
from tests.support import MI, resource_quota


def test_advice_that_the_quota_would_refuse_is_held_back():
    prometheus = custom("Prometheus", resources=asks(cpu="100m", memory="1Gi"))
    used = {"StatefulSet/prometheus-x/prometheus": (2, 900 * MI)}
    roomy = advise(used, [prometheus, resource_quota({"requests.cpu": "9"})])
    assert recommended(roomy, "prometheus", "x")["requests"]["cpu"] > 2 and "advice-blocked" not in rules(roomy)
    assert "advice-blocked" in rules(advise(used, [prometheus, resource_quota({"requests.cpu": "1"})]))
