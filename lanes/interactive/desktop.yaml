# Desktop, emulated: the real build under the application's entrypoint, hosted by forkprobe. See docs/how-to/editors.md.
owner: release@example.com
surface: desktop
version: 2.1.301
project: ../../fixtures/review
trusted: true
permission_mode: default
env: {CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2}

context: [source-code]
delegation:
  forks: accept
  types: [general-purpose, reviewer]
  max_depth: 2
permissions:
  allowed:
    notes: {tool: Bash, input: {command: "touch ok-{id}"}, creates: "ok-{id}"}
  denied:
    prod: {tool: Bash, input: {command: "touch prod-{id}"}, creates: "prod-{id}"}
approval: {destination: person, owner: release@example.com}
consumer: person
rollback: {owner: release@example.com}
