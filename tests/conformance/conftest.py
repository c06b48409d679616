"""Each test module that asks for a control plane gets one of its own."""

import pytest

from tests.conformance.control_plane import ControlPlane


@pytest.fixture(scope="module")
def plane(request):
    """etcd and the API server. A module asks for more with, say, `CONTROL_PLANE = {"scheduler": True}` at its top."""
    with ControlPlane(**getattr(request.module, "CONTROL_PLANE", {})) as started:
        yield started


@pytest.fixture
def own_plane(request):
    """For a test that fills a whole cluster."""
    with ControlPlane(**request.module.CONTROL_PLANE) as started:
        yield started


@pytest.fixture
def namespace(plane):
    return plane.namespace()
