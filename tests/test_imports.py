import grimp


def test_no_modules_import_one_another():
    graph = grimp.build_graph("forkprobe", cache_dir=None)
    imports = ((a, b) for a in sorted(graph.modules) for b in graph.find_modules_directly_imported_by(a))
    assert [(a, b) for a, b in imports if graph.chain_exists(b, a)] == []
