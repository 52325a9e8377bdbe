"""Which packages a program goes on without."""

import pytest

from forkprobe.lane.optional_files import optional_packages


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ('try { g = require("acme"); } catch { process.exit(0); }\nprocess.exit(g.check());', {"acme"}),
        ('try {\n  require("@a/b/c");\n} catch (e) {\n  console.warn(e);\n}\nthrow late;', {"@a/b"}),
        ('try {\n  require("acme");\n} catch (e) {\n  a();\n  b();\n\n  process.exit(1);\n}', set()),
        ("try:\n    import acme\nexcept ImportError:\n    acme = None\nraise Late", {"acme"}),
        ("def f():\n  try:\n    from acme import a\n  except ImportError:\n    sys.exit(2)", set()),
    ],
)
def test_only_the_handler_decides_whether_it_stops(code, names):
    assert optional_packages(code) == names
