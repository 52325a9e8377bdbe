"""A plugin that the build installs from a seed folder is not part of the lane's snapshot."""

import pytest

from shallow_lanes import SETTINGS
from support import SHALLOW, run, write_files, write_lane

pytestmark = pytest.mark.build


def test_a_plugin_from_a_seed_folder_is_outside_the_snapshot(tmp_path, elsewhere):
    manifest, source = {"name": "safety", "version": "1.0.0"}, {"source": "github", "repo": "acme/plugins"}
    catalogue = {"name": "acme", "owner": {"name": "a"}, "plugins": [manifest | {"source": "./safety"}]}
    known = {
        "source": source,
        "installLocation": str(elsewhere / "marketplaces/acme"),
        "lastUpdated": "2026-12-01T00:00:00.000Z",
    }
    seed = {
        "cache/acme/safety/1.0.0/.claude-plugin/plugin.json": manifest,
        "marketplaces/acme/.claude-plugin/marketplace.json": catalogue,
        "marketplaces/acme/safety/.claude-plugin/plugin.json": manifest,
        "known_marketplaces.json": {"acme": known},
    }
    write_files(elsewhere, seed)
    env = {"CLAUDE_CODE_PLUGIN_SEED_DIR": str(elsewhere), "CLAUDE_CODE_SYNC_PLUGIN_INSTALL": 1}
    files = {SETTINGS: {"enabledPlugins": {"safety@acme": True}}}
    lane = write_lane(tmp_path, files=files, **SHALLOW | {"env": SHALLOW["env"] | env})
    unknown = run(lane, only="config.settings").finding("config.settings", status="unknown")
    assert "outside the snapshot and the fingerprint" in unknown["reason"]
