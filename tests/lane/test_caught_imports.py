"""Which packages and programs a program goes on without."""

import pytest

from forkprobe.lane.optional_files import optional_packages, optional_programs


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ('try { g = require("acme"); } catch { process.exit(0); }\nprocess.exit(g.check());', {"acme"}),
        ('try {\n  require("@a/b/c");\n} catch (e) {\n  console.warn(e);\n}\nthrow late;', {"@a/b"}),
        ('try {\n  require("acme");\n} catch (e) {\n  a();\n  b();\n\n  process.exit(1);\n}', set()),
        ("try:\n    import acme\nexcept ImportError:\n    acme = None\nraise Late", {"acme"}),
        ('try { require("acme"); } catch (e) { if (e.code !== "MODULE_NOT_FOUND") throw e; }', {"acme"}),
        ("try:\n  import acme\nexcept OSError as e:\n  if e.errno == 2:\n    return\n  raise", {"acme"}),
        ('try {\n require("a");\n} catch (e) {\n if (e.code == "ENOENT") hint();\n throw e;\n}', set()),
        ('try {\n require("a");\n} catch (e) {\n if (e.code != "ENOENT") {\n  throw e;\n }\n}', {"a"}),
        ("def f():\n  try:\n    from acme import a\n  except ImportError:\n    sys.exit(2)", set()),
    ],
)
def test_only_the_handler_decides_whether_it_stops(code, names):
    assert optional_packages(code) == names


@pytest.mark.parametrize(
    ("code", "is_optional"),
    [
        ("npx acme install || true", True),
        ("npx acme install || echo failed >&2; exit 1", False),
        ("# acme || true", False),
        ("if command -v acme >/dev/null; then\n  acme\nfi\nother || exit 1", True),
        ("if command -v acme; then\n  acme\nelse\n  exit 1\nfi", False),
        ("if ! which acme; then\n  exit 0\nfi\nacme || exit 1", True),
        ("if ! which acme; then\n  echo missing\n  exit 1\nfi", False),
        ("command -v acme || exit 1", False),
        ("command -v acme || die 'No acme.'", False),
        ("command -v acme || {\n  echo missing\n  exit 1\n}", False),
        ("command -v acme && acme\nother || exit 1", True),
    ],
)
def test_a_program_is_optional_if_the_script_goes_on_without_it(code, is_optional):
    assert ("acme" in optional_programs(code)) == is_optional
