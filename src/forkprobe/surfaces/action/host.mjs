// Runs one prompt through the TypeScript SDK as a step of the action does, and exits with the step's status.
//
// Its argument is a JSON file from surface.py. The build's frames go to descriptor 3, raw, because the SDK
// keeps the control protocol to itself.

import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

const FRAMES = 3;
const brief = JSON.parse(readFileSync(process.argv[2], "utf8"));

/** Starts the build for the SDK, and copies what it prints. */
function startBuild({ command, args, cwd, env, signal }) {
  const build = spawn(command, [...brief.replaced, ...args], {
    cwd,
    env,
    signal,
    stdio: ["pipe", "pipe", "inherit"],
  });
  // Paused, so that nothing flows before the SDK listens too.
  build.stdout.pause().on("data", (chunk) => writeFileSync(FRAMES, chunk));
  if (brief.settingsRequest) {
    const write = build.stdin.write.bind(build.stdin);
    build.stdin.write = (line, ...rest) => {
      if (JSON.parse(line).type === "user") write(`${JSON.stringify(brief.settingsRequest)}\n`);
      return write(line, ...rest);
    };
  }
  return build;
}

/** Why the action fails its step on this result, if it does. */
function failure(result) {
  const { maxTurns = Infinity, extraArgs } = brief.options;
  if (!result) return "the build gave no result";
  if (result.subtype !== "success" || result.is_error) return `its result is an error (${result.subtype})`;
  if (result.num_turns > maxTurns) return `it took ${result.num_turns} turns, above --max-turns`;
  if ("json-schema" in extraArgs && !result.structured_output) return "its result has no structured output";
  return null;
}

const { query } = await import(brief.sdk);
const options = { ...brief.options, env: { ...process.env }, spawnClaudeCodeProcess: startBuild };
const messages = [];
let cause = null;
try {
  for await (const message of query({ prompt: brief.prompt, options })) {
    messages.push(message);
    if (message.type === "result" && brief.stopsAtResult) break;
  }
} catch (error) {
  cause = error.message;
}
writeFileSync(brief.executionFile, JSON.stringify(messages, null, 2));
cause ??= failure(messages.find((message) => message.type === "result"));
if (cause) {
  console.error(`the step fails: ${cause}`);
  // The action does not exit either: it ends once the SDK has shut the build down.
  process.exitCode = 1;
}
