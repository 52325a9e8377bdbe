"""`claude -p`."""

from forkprobe.lane.flags import flag_value
from forkprobe.surfaces.base import GET_SETTINGS, Input, Surface, user_message


class Print(Surface):
    async def start(self) -> None:
        stage, rig, recording = self.stage, self.stage.rig, self.stage.recording
        stage.sandbox.install_launcher(stage.build.path, stage.added_flags)
        output_format = stage.lane.output_format if rig.for_consumer else "stream-json"
        formats = [
            "--output-format",
            output_format,
            *(["--verbose"] if output_format == "stream-json" else []),
        ]
        stdin = await Input.open(stage.cleanup)
        if rig.ask_settings:
            stdin.send(GET_SETTINGS)
        if rig.ask_settings or flag_value(stage.arguments, "--input-format") == "stream-json":
            stdin.send(user_message(rig.prompt))
            words = [*stage.arguments, "--input-format", "stream-json"]
        else:
            # First, because a list flag such as --allowedTools would swallow it.
            words = [rig.prompt, *stage.arguments]
        stdin.close()
        self.process = await stage.jail.spawn(
            [str(stage.sandbox.launcher), "-p", *words, *formats],
            stage.env,
            stage.sandbox.workspace,
            [
                stdin.fd,
                self.capture(recording.output, recording.events.append),
                self.capture(recording.stderr),
            ],
        )


SURFACE = Print
