"""Real commands, in real copies."""

import os
import signal
import subprocess
import sys
import time

import pytest
from incidents import CANCEL, MISMATCHED, output_of, with_price_regression
from project import BUGHUNT

ONCE = ("--runs", 1)


def every_other(tmp_path, error):
    """A program that fails on its odd runs. It counts them outside the copy."""
    return f"with open({str(tmp_path / 'count')!r}, 'a') as file:\n    file.write('x')\n    if file.tell() % 2:\n        raise {error}\n"


def test_the_copy_has_uncommitted_work_and_dependencies(project, investigate):
    project.commit({"app.py": "", "gone.py": "", ".gitignore": "node_modules\n.env\n"})
    check = (
        "import os\nraise ValueError(open('.env').read(), open('node_modules/a/b').read(), os.path.exists('gone.py'))"
    )
    project.write({"app.py": "import new", "new.py": check, "gone.py": None, ".env": "e", "node_modules/a/b": "d"})
    assert investigate("--repro", "python app.py", *ONCE)["problem"]["summary"] == "ValueError: ('e', 'd', False)"


def test_a_destructive_command_and_a_bisection_change_no_byte(project, investigate, scratch):
    good, guilty = with_price_regression(project)
    project.write({"new.txt": "1", "node_modules/a/b": "d", "node_modules/.cache/c": "d"})
    before = project.contents()
    mess = "mkdir -p node_modules/.cache; echo x > node_modules/.cache/c; rm -f notes.txt new.txt; git branch -f mess"
    command = f"{mess}; PYTHONPATH=. python tests/check.py"
    hook = {"GIT_DIR": str(project.root / ".git"), "GIT_INDEX_FILE": str(project.root / ".git/index")}
    assert investigate("--repro", command, "--good", good, *ONCE, **hook)["bisection"]["guilty"]["commit"] == guilty
    assert investigate("--repro", command, "--good", good, *ONCE, command="rca")["confidence"] == "Confirmed"
    assert project.contents() == before
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_removes_the_copy_and_ends_the_command(project, scratch, tmp_path, ending):
    project.commit({"a.txt": ""})
    mark = tmp_path / "pid"
    command = f"echo $$ > {mark}.new; mv {mark}.new {mark}; exec sleep 60"
    with subprocess.Popen([*BUGHUNT, "investigate", "--repro", command], cwd=project.root) as process:
        while not mark.exists() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(ending)
    assert process.returncode == 130
    assert not list(scratch.iterdir())
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)


def test_the_logged_failure_is_reproduced(project, investigate):
    project.commit({"orders.py": MISMATCHED, "run.py": CANCEL})
    log = output_of(project, "python run.py").replace(str(project.root), "/srv/app")
    repro = investigate("--repro", "python run.py", "--runs", 2, log=log)["repro"]
    assert (repro["classification"], repro["reproduced"], repro["runs"]) == ("Always", 2, 2)


@pytest.mark.parametrize(
    "other",
    ["def a():\n    {}['x']\ndef b():\n    {}['y']\nb()", "def a():\n    {}['x']\ndef b():\n    {1: 1}['x']\nb()"],
)
def test_a_different_failure_is_no_reproduction(project, investigate, other):
    project.commit({"app.py": "def a():\n    {}['x']\na()"})
    log = output_of(project, "python app.py")
    project.commit({"app.py": other})
    report = investigate("--repro", "python app.py", *ONCE, log=log)
    assert (report["repro"]["classification"], report["decision"]) == ("Cannot reproduce", "Block")
    assert "a different failure" in report["repro"]["observations"][0]


@pytest.mark.parametrize("command", ["no-such-program", "python -c 'import no_such_package'"])
def test_a_missing_dependency_is_not_the_failure(project, investigate, command):
    project.commit({"a.txt": ""})
    report = investigate("--repro", command, *ONCE)
    assert (report["repro"]["classification"], report["decision"]) == ("Cannot reproduce", "Block")


@pytest.mark.parametrize(("error", "kind"), [("ValueError('x')", "Intermittent"), ("TimeoutError('x')", "Timing")])
def test_a_flaky_failure_has_a_rate_and_advice(project, investigate, tmp_path, error, kind):
    project.commit({"app.py": every_other(tmp_path, error)})
    report = investigate("--repro", "python app.py", "--runs", 4)
    assert (report["repro"]["classification"], report["repro"]["reproduced"]) == (kind, 2)
    assert "75% of builds" in report["flakiness"]["retry"]
    assert "app.py:4" in report["flakiness"]["log_next_time"]


@pytest.mark.parametrize("arguments", [("sleep 60", "--timeout", 1), ("head -c 260M /dev/zero; sleep 600",)])
def test_a_hang_or_a_flood_is_stopped(project, investigate, arguments):
    project.commit({"a.txt": ""})
    assert investigate("--repro", *arguments, *ONCE)["repro"]["classification"] == "Timing"


def test_a_failure_of_another_time_zone(project, investigate):
    project.commit({"app.py": "import os\nassert os.environ['TZ'] == 'UTC'\n"})
    log = output_of(project, "TZ=Asia/Tokyo python app.py")
    provoked = investigate("--repro", "python app.py", *ONCE, log=log)
    averted = investigate("--repro", "python app.py", *ONCE, TZ="JST-9")
    assert provoked["repro"]["classification"] == averted["repro"]["classification"] == "Env-specific"
    assert "with TZ=UTC" in averted["likely_cause"]["statement"]


def test_a_failure_of_local_data(project, investigate):
    project.commit({"app.py": "import glob\nfor name in glob.glob('*.csv'):\n    int(open(name).read())\n"})
    project.write({"upload.csv": "x"})
    report = investigate("--repro", "python app.py", *ONCE)
    assert report["repro"]["classification"] == "Data-specific"
    assert "upload.csv" in report["likely_cause"]["statement"]


def test_a_failure_of_some_parameters(project, investigate):
    project.commit(
        {"test_a.py": "import pytest\n@pytest.mark.parametrize('n', [1, 0])\ndef test_share(n):\n    1 / n\n"}
    )
    repro = investigate("--repro", "python -m pytest -v", *ONCE)["repro"]
    assert repro["classification"] == "Data-specific"
    assert "1 failed in" in output_of(project, repro["minimal_command"])


def test_an_editable_install_runs_the_copy(project, investigate):
    good = project.commit({"src/prices.py": "RATE = 1\n", ".gitignore": ".venv\n"})
    guilty = project.commit({"src/prices.py": "RATE = 2\n"})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project.root / ".venv"], check=True)
    [packages] = project.root.glob(".venv/lib/*/site-packages")
    (packages / "prices.pth").write_text(f"{project.root}/src\n")
    command = ".venv/bin/python -c 'import prices; assert prices.RATE == 1'"
    assert investigate("--repro", command, "--good", good, *ONCE)["bisection"]["guilty"]["commit"] == guilty


def test_a_command_that_names_the_work_tree_is_refused(project):
    project.commit({"a.txt": ""})
    done = project.run("investigate", "--repro", f"cd {project.root} && touch b.txt")
    assert (done.returncode, project.git("status", "--short")) == (2, "")
    assert "would run in the work tree" in done.stderr
