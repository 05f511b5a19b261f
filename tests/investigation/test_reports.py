"""What the two reports say, and when they refuse to say it."""

import json
import re
import subprocess
import sys

import pytest
from incidents import (
    CANCEL,
    EMPTY_LIST,
    EMPTY_LIST_LOG,
    MISMATCHED,
    ORDERS,
    PRICE_TEST,
    PRICES,
    WRONG_PRICES,
    output_of,
    with_price_regression,
)
from project import ROOT

FROZEN = ROOT / "tests/frozen/investigation-1.json"
BISECT = ("--runs", 1, "--good")


def fields(text):
    return re.findall(r"^([A-Z][\w ]+):", text, re.MULTILINE)


def failed(report):
    assert all((each["status"] == "failed") == bool(each["prevention"]) for each in report["safeguards"])
    return {each["name"]: each["finding"] for each in report["safeguards"] if each["status"] == "failed"}


def test_the_fields_come_in_order(project):
    project.commit({"shop/orders.py": EMPTY_LIST})
    defect, rca = (project.run(name, "-", stdin=EMPTY_LIST_LOG).stdout for name in ("investigate", "rca"))
    assert defect.startswith("## DEFECT_REPORT\n")
    assert (
        ", ".join(fields(defect))
        == "Mode, Problem, Repro, Evidence, Hypotheses, Likely cause, Severity, Fix options, Validation plan, Handoffs, Decision"
    )
    assert rca.startswith("## RCA_REPORT\n")
    assert (
        ", ".join(fields(rca))
        == "Mode, Problem, Causal chain, Contributing factors, Failed safeguards, Prevention, Further investigation required, Confidence, Decision"
    )


def test_a_log_alone_is_never_confirmed(project, investigate):
    project.commit({"shop/orders.py": EMPTY_LIST})
    report = investigate(log=EMPTY_LIST_LOG)
    cause = report["likely_cause"]
    assert (cause["fault"]["rule"], cause["confidence"], report["decision"]) == (
        "empty-in-list",
        "High",
        "ProceedWithConditions",
    )
    assert {each["source"] for each in report["hypotheses"][0]["supporting"]} == {
        "shop/orders.py:4",
        "stdin:4",
        "stdin:6",
    }
    assert report["recurrences"] == []


def test_the_generated_test_fails_until_the_fault_is_fixed(project, investigate):
    source = EMPTY_LIST.replace("request):", "order_ids):").replace(EMPTY_LIST.split("\n")[1], "    pass")
    project.commit({"shop/orders.py": source + "\n\ndef cancel_none(cursor):\n    cancel_orders(cursor, [])\n"})
    test = investigate(log=EMPTY_LIST_LOG)["repro"]["generated_test"]
    project.write({test["path"]: test["text"].encode()})
    assert "1 failed" in output_of(project, "python -m pytest -q")
    project.write({"shop/orders.py": source.replace("pass", "if not order_ids:\n        return")})
    assert "1 passed" in output_of(project, "python -m pytest -q")


def test_a_run_that_passes_counts_against_it(project, investigate):
    project.commit({"shop/orders.py": EMPTY_LIST})
    report = investigate("--repro", "true", "--runs", 1, log=EMPTY_LIST_LOG)
    assert (report["likely_cause"]["confidence"], report["decision"]) == ("Medium", "Revise")


def test_a_finding_that_does_not_fit_the_error_is_not_the_cause(project, investigate):
    project.commit({"shop/orders.py": EMPTY_LIST})
    report = investigate(log=EMPTY_LIST_LOG.partition("psycopg2")[0] + "MemoryError: out of memory\n")
    assert (report["likely_cause"], report["decision"]) == (None, "Block")
    assert report["hypotheses"][0]["contradicting"]


@pytest.mark.parametrize(
    "log",
    [
        None,
        "",
        "checkout is slow today\n",
        "INFO started\nERROR: something went wrong\n",
        "3 passed in 0.1s\n",
        "TypeError: x is undefined\n",
        EMPTY_LIST_LOG,
    ],
)
@pytest.mark.parametrize("command", ["investigate", "rca"])
def test_thin_evidence_blocks(project, command, log):
    project.commit({"other.py": EMPTY_LIST})
    done = project.run(command, *([] if log is None else ["-"]), stdin=log)
    assert (done.returncode, "Decision: Block" in done.stdout, "given with --repro" in done.stdout) == (0, True, True)
    assert command == "rca" or "FurtherInvestigationRequired" in done.stdout


def test_rca_is_recommended_for_a_fault_seen_elsewhere_or_before(project, investigate):
    project.commit({"shop/orders.py": EMPTY_LIST, "shop/refunds.py": EMPTY_LIST})
    fix = project.commit(
        {"shop/orders.py": EMPTY_LIST.replace("    marks", "    if not order_ids:\n        return\n    marks")}
    )
    project.commit({"shop/orders.py": EMPTY_LIST})
    sources = [each["source"] for each in investigate(log=EMPTY_LIST_LOG)["recurrences"]]
    assert sources == ["shop/refunds.py:4", f"commit {fix[:10]}"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["missing.log"],
        ["."],
        ["--good", "HEAD"],
        ["--repro", "true", "--runs", "0"],
        ["--repro", "true", "--good", "nope"],
        ["--repro", " "],
        [FROZEN],
    ],
)
def test_wrong_usage(project, arguments):
    project.commit({"a.txt": ""})
    done = project.run("investigate", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "internal error" not in done.stderr


def test_a_saved_report_gives_the_same_rca_and_runs_nothing(project, investigate, tmp_path):
    good, _ = with_price_regression(project)
    arguments = ("--repro", f"touch {tmp_path}/ran; PYTHONPATH=. python tests/check.py", *BISECT, good)
    direct, saved = investigate(*arguments, command="rca"), json.dumps(investigate(*arguments))
    (tmp_path / "ran").unlink()
    assert investigate(log=json.dumps(json.loads(saved), sort_keys=True, indent=9), command="rca") | {
        "mode": ""
    } == direct | {"mode": ""}
    assert not (tmp_path / "ran").exists()
    assert [link["role"] for link in direct["causal_chain"] if link["evidence"]] == ["condition", "mechanism", "effect"]
    assert list(failed(direct)) == ["Tests", "bughunt's rules"]
    assert [each["name"] for each in direct["safeguards"] if each["status"] == "unknown"] == ["Review", "Alerts"]


def test_a_report_of_version_1_is_still_read(project, investigate):
    project.commit({"orders.py": MISMATCHED})
    report = investigate(FROZEN, command="rca")
    assert "parameter-mismatch" in report["causal_chain"][1]["statement"]
    assert any("is not in this repository" in each for each in report["further_investigation_required"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 2', "Upgrade"),
        ('"mode"', '"x"', "`mode`"),
        ('"commit": "', '"commit": "--', "commit"),
    ],
)
def test_a_damaged_or_newer_report_is_refused(project, old, new, message):
    done = project.run("rca", "-", stdin=FROZEN.read_text().replace(old, new))
    assert (done.returncode, message in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("files", "phrase"),
    [
        (
            {"orders.py": MISMATCHED.replace("ids,))", "ids,))  # bughunt: ignore[parameter-mismatch] fine")},
            "A comment silenced",
        ),
        ({"orders.py": MISMATCHED, "bughunt.toml": '[rules]\nparameter-mismatch = "off"\n'}, "was disabled"),
        ({"orders.py": MISMATCHED, "bughunt.toml": 'fail-on = "critical"\n'}, "would not have blocked"),
    ],
)
def test_a_silenced_rule_and_a_missing_hook(project, investigate, files, phrase):
    good = project.commit({"orders.py": ORDERS, "run.py": CANCEL})
    project.commit(files)
    found = failed(investigate("--repro", "python run.py", *BISECT, good, command="rca"))
    assert list(found) == ["Tests", "Suppressions", "Hook or CI step"]
    assert phrase in found["Suppressions"]


def test_skipped_and_deleted_tests_and_a_silenced_type_error(project, investigate):
    other = "\n\ndef test_large():\n    assert discount(1000) == 990\n"
    good = project.commit({"prices.py": PRICES, "tests/test_prices.py": PRICE_TEST + other})
    project.commit({"tests/test_prices.py": "import pytest\n" + PRICE_TEST.replace("def ", "@pytest.mark.skip\ndef ")})
    project.commit({"prices.py": WRONG_PRICES.replace("+ 10", "+ 10  # type: ignore")})
    command = "python -c 'import prices; assert prices.discount(100) == 90'"
    report = investigate("--repro", command, *BISECT, good, command="rca")
    found = failed(report)
    assert ("test_discount" in found["Skipped tests"], "test_large" in found["Deleted tests"]) == (True, True)
    assert "# type: ignore" in found["Type checking"]
    assert "test@example.com" not in json.dumps(report)


def test_diff_imports_none_of_it(project):
    project.commit({"a.py": ""})
    project.write({"a.py": EMPTY_LIST})
    script = "import sys; from bughunt.cli.main import main; main(['diff']); print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True).stderr
    assert "bughunt.engine.hunt" in loaded
    assert not re.search("investigation|detect_secrets|msgspec", loaded)
