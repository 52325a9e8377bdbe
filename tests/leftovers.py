import psutil


def processes_in(folder):
    """The live processes of trials whose sandboxes were made in `folder`."""
    return [
        process
        for process in psutil.process_iter(["cmdline", "environ", "status"])
        if process.info["status"] != psutil.STATUS_ZOMBIE
        and any(
            f"{folder}/forkprobe-" in text
            for text in [*(process.info["cmdline"] or []), *(process.info["environ"] or {}).values()]
        )
    ]
