"""What `cmake --install` and the .deb packages hold."""

import os
import re
import shutil

import pytest

from driving import BUILD, BURST, CPUS, ROOT, SANITIZED, answer, corescope, folded, need, need_viewer, run, share

GRAPHICS = "libgl|libx11|glfw|imgui"


@pytest.fixture
def prefix(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix")
    return tmp_path / "prefix"


def run_main_job(program, rec):
    run(program, "record", "-a", "-o", rec, "--", BURST, CPUS[-1], "user", 400, cwd="/")
    assert "shop::hash_tokens" in run(program, "flame", rec, "--cpu", CPUS[-1], cwd="/").stdout


def test_the_installed_program_runs_the_main_job_with_no_graphics(prefix, rec):
    assert not re.search(GRAPHICS, run("ldd", prefix / "bin/corescope").stdout, re.IGNORECASE)
    run_main_job(prefix / "bin/corescope", rec)


def test_the_demo_builds_every_target_so_that_its_build_can_be_installed():
    (command,) = re.findall(r"^ *cmake --build .*", (ROOT / "examples/demo.sh").read_text(), re.MULTILINE)
    assert not {"--target", "-t", "--", "\\"} & set(re.split("[ =]", command))


def test_the_packages_run_the_main_job(rec, tmp_path):
    need("cpack", "dpkg-deb", "xvfb-run", "desktop-file-validate")
    need_viewer()
    if SANITIZED:
        pytest.skip("a sanitized build is not packaged")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (plain,), (view,) = tmp_path.glob("corescope_*.deb"), tmp_path.glob("corescope-view_*.deb")
    depends = run("dpkg-deb", "--field", plain, "Depends").stdout
    assert "libdw1" in depends and "libcurl4" in depends and not re.search(GRAPHICS, depends)
    assert re.search(r"corescope \(=.*libglfw", run("dpkg-deb", "--field", view, "Depends").stdout)
    program = tmp_path / "root/usr/bin/corescope"
    run("dpkg-deb", "--extract", plain, tmp_path / "root")
    run_main_job(program, rec)
    assert "corescope-view package" in run(program, "view", rec, status=1, env={"PATH": ""}).stderr
    run("dpkg-deb", "--extract", view, tmp_path / "root")
    run("xvfb-run", "-a", program, "view", rec, "--screenshot", tmp_path / "window.png", cwd="/")
    assert (tmp_path / "window.png").stat().st_size > 10_000
    assert not run("desktop-file-validate", tmp_path / "root/usr/share/applications/corescope-view.desktop").stdout


def test_the_service_unit_is_clean(prefix):
    need("systemd-analyze")
    unit = prefix / "lib/systemd/system/corescope.service"
    # systemd looks for a bare name in the system's folders only.
    unit.write_text(unit.read_text().replace("ExecStart=", f"ExecStart={prefix}/bin/"))
    result = run("systemd-analyze", "verify", unit, env={**os.environ, "MANPATH": str(prefix / "share/man")})
    assert result.stdout + result.stderr == ""


def test_the_manuals_and_the_completion_have_every_flag(prefix):
    need("man")
    page = run("man", "--warnings", "-l", prefix / "share/man/man1/corescope.1", env={**os.environ, "LC_ALL": "C"})
    assert page.stderr == ""
    docs = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))

    def completions(*words):
        script = 'source "$0"; COMP_WORDS=(corescope "$@"); COMP_CWORD=$#; _corescope; echo "${COMPREPLY[@]}"'
        return run("bash", "-c", script, prefix / "share/bash-completion/completions/corescope", *words).stdout.split()

    commands = re.findall(r"^  (\w+) ", corescope("--help").stdout, re.MULTILINE)
    assert "record" in commands and set(commands) <= set(completions(""))
    for command in commands:
        flags = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", corescope(command, "--help").stdout, re.MULTILINE))
        assert set(completions(command, "--")) == flags
        assert [flag for flag in flags - {"--help"} if flag not in page.stdout or flag not in docs] == []
    assert completions("flame", "rec", "--format", "f") == ["folded"]


def packaged(folder, generator):
    need("cpack")
    if SANITIZED:
        pytest.skip("a sanitized build is not packaged")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, "-G", generator)
    return folder


def test_an_upgrade_keeps_the_recording_and_a_purge_leaves_nothing_else(guest, tmp_path):
    need("dpkg", "systemctl")
    earlier = list(ROOT.glob("build/first-release/corescope_*.deb"))
    if not earlier:
        pytest.skip("run tests/other-hosts.sh packages, which builds the first release")
    later = list(packaged(tmp_path, "DEB").glob("corescope_*.deb"))
    versions = []
    for name, (package,) in ("earlier", earlier), ("later", later):
        (guest.shared / name).mkdir()
        shutil.copy(package, guest.shared / name)
        versions.append(run("dpkg-deb", "--field", package, "Version").stdout.strip())
    run("dpkg", "--compare-versions", versions[0], "lt", versions[1])
    out = guest("packages")
    assert versions[1] in (out / "version").read_text() and (out / "active").read_text() != "active\n"
    assert all(segment["sealed"] for segment in answer("info", out / "rec")["segments"])
    for release in "old", "new":
        assert share(folded(out / "rec", "--comm", f"spin-{release}"), f"main;spin_{release}") > 0.8
    left = set((out / "after").read_text().split()) - set((out / "before").read_text().split())
    assert {path for path in left if not path.startswith("/var/lib/private/corescope/")} == {"/var/lib/corescope"}
    # The guest's dpkg knows of no other package, so it takes shared folders such as /usr/bin for ours.
    log = re.sub(r".*directory '/usr/((?!corescope).)*' not empty.*", "", (out / "purge.log").read_text())
    assert "/var/lib/corescope stay" in log and "warning" not in log


def test_the_rpm_holds_what_the_deb_does(tmp_path):
    need("rpm", "rpmbuild", "dpkg-deb")
    (rpm,) = packaged(tmp_path, "RPM").glob("corescope-[0-9]*.rpm")
    (deb,) = packaged(tmp_path, "DEB").glob("corescope_*.deb")

    def files(listing):
        return {line.split()[-1].lstrip(".") for line in listing.splitlines() if line.startswith("-")}

    in_rpm = files(run("rpm", "-qplv", rpm).stdout)
    assert "/usr/bin/corescope" in in_rpm and in_rpm == files(run("dpkg-deb", "--contents", deb).stdout)
    requires = run("rpm", "-qp", "--requires", rpm).stdout
    assert "libcurl.so.4" in requires and not re.search(GRAPHICS + "|python", requires, re.IGNORECASE)
    assert "try-restart corescope.service" in run("rpm", "-qp", "--scripts", rpm).stdout


def test_with_no_apt_the_packages_are_named(tmp_path):
    for program in "grep", "uname":
        (tmp_path / program).symlink_to(shutil.which(program))
    told = run(ROOT / "packaging/install-dependencies", "build", "viewer", env={"PATH": str(tmp_path)}).stderr
    assert "no apt" in told and {"cmake", "libbpf-dev", "libimgui-dev"} <= set(told.split())
