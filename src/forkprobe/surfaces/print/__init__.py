"""`claude -p`."""

from forkprobe.lane.config.flags import flag_value
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface, user_message


class Print(Surface):
    """Runs the build in print mode, with its input closed."""

    async def start(self) -> None:
        prepared, rig, recording = self.prepared, self.prepared.rig, self.prepared.recording
        prepared.sandbox.install_launcher(prepared.build.path, prepared.added_flags)
        output_format = prepared.lane.output_format if rig.for_consumer else "stream-json"
        formats = [
            "--output-format",
            output_format,
            *(["--verbose"] if output_format == "stream-json" else []),
        ]
        stdin = await Input.open(prepared.cleanup)
        if rig.ask_settings:
            stdin.send(GET_SETTINGS)
        if rig.ask_settings or flag_value(prepared.arguments, "--input-format") == "stream-json":
            stdin.send(user_message(rig.prompt))
            words = [*prepared.arguments, "--input-format", "stream-json"]
        else:
            # First, because a list flag such as --allowedTools would swallow it.
            words = [rig.prompt, *prepared.arguments]
        stdin.close()
        self.process = await prepared.supervisor.spawn(
            [str(prepared.sandbox.launcher), "-p", *words, *formats],
            prepared.env,
            prepared.sandbox.workspace,
            [
                stdin.fd,
                self.capture(recording.output, recording.events.append),
                self.capture(recording.stderr),
            ],
        )


SURFACE = Print
