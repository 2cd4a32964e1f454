"""The DaemonSet's manifest, against a real API server on loopback."""

import json
import socket
import ssl
import subprocess
import urllib.error
import urllib.request

import pytest
import yaml

import runtimes
from driving import need, run, wait_until
from staged_node import MANIFEST, daemon_set

TOKEN = "made-up-for-this-test"
IN_NAMESPACE = "namespaces/corescope"


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [one.getsockname()[1] for one in sockets]
    for one in sockets:
        one.close()
    return ports


@pytest.fixture
def api(tmp_path, start):
    """Posts an object, and returns the status, the answer and the server's warnings."""
    need("openssl")
    etcd, server = runtimes.program(runtimes.ETCD, "etcd"), runtimes.program(runtimes.KUBERNETES, "kube-apiserver")
    store, peer, port = free_ports(3)
    key, certificate, tokens = tmp_path / "key", tmp_path / "certificate", tmp_path / "tokens"
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out", certificate,
        "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    tokens.write_text(f"{TOKEN},tester,1,system:masters\n")
    store_url, peer_url = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peer}"
    with open(tmp_path / "log", "w") as log:
        start(etcd, "--data-dir", tmp_path / "etcd", "--unsafe-no-fsync", "--listen-client-urls", store_url,
              "--advertise-client-urls", store_url, "--listen-peer-urls", peer_url, "--initial-advertise-peer-urls",
              peer_url, "--initial-cluster", f"default={peer_url}", stderr=log)
        process = start(
            server, "--etcd-servers", store_url, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1",
            "--endpoint-reconciler-type", "none", "--secure-port", port, "--tls-cert-file", certificate,
            "--tls-private-key-file", key, "--token-auth-file", tokens, "--authorization-mode", "RBAC",
            "--service-account-key-file", key, "--service-account-signing-key-file", key, "--service-account-issuer",
            "test", "--service-cluster-ip-range", "10.0.0.0/24", "--allow-privileged=false",
            stdout=log, stderr=subprocess.STDOUT)
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate)))

    def ask(path, body=None):
        request = urllib.request.Request(
            f"https://127.0.0.1:{port}/{path}?fieldValidation=Strict", body and json.dumps(body).encode(),
            {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"})
        try:
            reply = opener.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        return reply.status, reply.read().decode(), reply.headers.get_all("Warning", [])

    def is_ready():
        assert process.poll() is None, (tmp_path / "log").read_text()[-3000:]
        try:
            return ask("readyz")[0] == 200
        except OSError:
            return False

    wait_until(is_ready, 180)
    return ask


def test_an_api_server_takes_the_manifest_and_admits_its_pod(api):
    namespace, daemons = yaml.safe_load_all(MANIFEST.read_text())
    for path, item in ("api/v1/namespaces", namespace), (f"apis/apps/v1/{IN_NAMESPACE}/daemonsets", daemons):
        status, text, warnings = api(path, item)
        assert (status, warnings) == (201, []), text
    # These are the work of controllers, and none runs here.
    assert api(f"api/v1/{IN_NAMESPACE}/serviceaccounts", {"metadata": {"name": "default"}})[0] == 201
    pod = {"metadata": {"name": "one"}, "spec": daemons["spec"]["template"]["spec"]}
    status, text, warnings = api(f"api/v1/{IN_NAMESPACE}/pods", pod)
    assert (status, warnings) == (201, []), text
    assert "serviceAccountToken" not in text

    # The server does check: it refuses a misspelt key, and the pod in a namespace with the usual limits.
    misspelt = daemon_set()
    misspelt["metadata"]["name"] = "misspelt"
    misspelt["spec"]["template"]["spec"]["hostPid"] = True
    assert "unknown field" in api(f"apis/apps/v1/{IN_NAMESPACE}/daemonsets", misspelt)[1]
    labels = {"pod-security.kubernetes.io/enforce": "baseline"}
    api("api/v1/namespaces", {"metadata": {"name": "usual", "labels": labels}})
    api("api/v1/namespaces/usual/serviceaccounts", {"metadata": {"name": "default"}})
    assert "violates PodSecurity" in api("api/v1/namespaces/usual/pods", pod)[1]
