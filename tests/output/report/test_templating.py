"""Compiled templates are kept in the cache, and a report needs none."""

from stored_runs import store_run

from support import forkprobe, write_lane


def test_a_page_is_the_same_with_no_cache_an_empty_one_and_a_filled_one(tmp_path):
    run, cache = store_run(tmp_path / "run", write_lane(tmp_path)), tmp_path / "cache"

    variables = {"FORKPROBE_CACHE": str(cache), "PYTHONUTF8": "1"}  # The second asks for a new interpreter.

    def page():
        done = forkprobe("report", run, "--out", tmp_path / "out", env=variables)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "out/report.html").read_text()

    first = page()
    assert not cache.exists()
    cache.mkdir()
    assert page() == first
    assert list(cache.glob("templates/*"))
    assert page() == first
