"""What tests/guest/node.sh needs: an image made of this build, and the manifests of static pods."""

import hashlib
import io
import json
import re
import shutil
import tarfile

import yaml

import runtimes
from driving import CORESCOPE, PROGRAMS, ROOT, need, run

IMAGE = "localhost/staged:1"
MANIFEST = ROOT / "packaging/kubernetes/corescope.yaml"
SECRET = "hunter2"


def daemon_set():
    return next(item for item in yaml.safe_load_all(MANIFEST.read_text()) if item["kind"] == "DaemonSet")


def add_bytes(archive, name, content):
    entry = tarfile.TarInfo(name)
    entry.size = len(content)
    archive.addfile(entry, io.BytesIO(content))


def write_image(path):
    """As `docker save` would. By default it sleeps, and so also serves as the sandbox of a pod."""
    files = {"bin/corescope": CORESCOPE, "bin/busybox": shutil.which("busybox"), "spin-old": PROGRAMS / "spin-old"}
    files.update({library[1:]: library for library in re.findall(r"(/\S+) \(0x", run("ldd", CORESCOPE).stdout)})
    layer = io.BytesIO()
    with tarfile.open(fileobj=layer, mode="w", dereference=True) as archive:
        for name, source in files.items():
            archive.add(source, name)
    config = {"architecture": "amd64", "os": "linux",
              "config": {"Env": ["PATH=/bin"], "Cmd": ["busybox", "sleep", "3600"]},
              "rootfs": {"type": "layers", "diff_ids": ["sha256:" + hashlib.sha256(layer.getvalue()).hexdigest()]}}
    manifest = [{"Config": "config.json", "RepoTags": [IMAGE], "Layers": ["layer.tar"]}]
    with tarfile.open(path, "w") as archive:
        add_bytes(archive, "layer.tar", layer.getvalue())
        add_bytes(archive, "config.json", json.dumps(config).encode())
        add_bytes(archive, "manifest.json", json.dumps(manifest).encode())


def static_pod(namespace, name, spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
            "spec": {**spec, "restartPolicy": "Never"}}


def spinner(name, **more):
    return {"name": name, "image": IMAGE, "env": [{"name": "PASSWORD", "value": SECRET}],
            "command": ["busybox", "sh", "-c", "/spin-old 4000; echo spun; exec busybox sleep 3600"], **more}


def recorder_pod():
    """The DaemonSet's pod with its rights as they are. A static pod can have no Secret, so nothing ships."""
    spec = daemon_set()["spec"]["template"]["spec"]
    recorder = spec["containers"][0]
    # The guest is too slow for any limit.
    recorder.update(image=IMAGE, command=["corescope"], args=[*recorder["args"], "--max-overhead", "0"])
    return static_pod("corescope", "corescope", {**spec, "containers": [recorder]})


def stage_node(shared):
    need("containerd", "ctr", "runc", "dockerd", "docker")
    shutil.copy(runtimes.program(runtimes.KUBERNETES, "kubelet"), shared)
    write_image(shared / "image.tar")
    limited = spinner("app", resources={"limits": {"cpu": "100m"}})
    pods = {"corescope": recorder_pod(), "shop": static_pod("shop", "web", {"containers": [limited, spinner("proxy")]}),
            "batch": static_pod("batch", "report", {"containers": [spinner("main", securityContext={"runAsUser": 7})]})}
    (shared / "pods").mkdir()
    for name, pod in pods.items():
        (shared / f"pods/{name}.json").write_text(json.dumps(pod))
