from project import repo_of

from bughunt.snapshots.kinds import Language, left_out_by_content, left_out_by_path


def test_libraries_that_a_site_serves_are_left_out():
    assert left_out_by_path("app/static/js/libs/viewer.js") == "vendored"
    assert left_out_by_content("app/static/viewer.mjs", "/******/ (() => {\n") == "generated"
    assert left_out_by_content("app/static/viewer.js", "(load)({1:[function(require,module,exports){\n") == "generated"
    assert left_out_by_path("app/static/js/plugin/ace/ace.js") == "vendored"
    assert left_out_by_content("app/chart.js", "/*! Chart */\n" + "draw();\n" * 30_000) == "generated"
    assert left_out_by_content("app/chart.js", "/*! Chart */\ndraw();\n") is None
    assert left_out_by_path("app/lib/viewer.js") is None
    assert left_out_by_path("api/src/third-party/service.ts") is None
    assert left_out_by_path("site/settings/third_party/mail.py") is None


def test_a_search_passes_bundles_by():
    repo = repo_of({"own.js": "draw();", "chart.js": "draw();" * 20_000})
    assert repo.mentioning("draw", Language.JAVASCRIPT) == ["own.js"]


def test_files_that_djangos_runner_collects_are_tests():
    assert left_out_by_path("shop/tests_billing.py") == "test"


def test_a_bundlers_output_is_generated():
    for name in ("vendor.c355c8ef.js", "main.5f3a91bc.chunk.js", "vendor.bundle.dev.js", "index-c355c8ef.js"):
        assert left_out_by_path(f"app/assets/{name}") == "generated"
    assert left_out_by_path("app/report-20240131.js") is None


def test_a_folder_for_a_kind_of_test_holds_tests_but_a_feature_named_for_tests_does_not():
    for folder in ("integration_test", "Integration-Tests", "unittests", "e2e-tests", "src/__tests__"):
        assert left_out_by_path(f"{folder}/orders.js") == "test"
    for folder in ("ab_tests", "lab-tests", "contests", "integrations"):
        assert left_out_by_path(f"{folder}/orders.js") is None
