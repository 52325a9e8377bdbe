# The same job as nightly-review, but it denies forks on the candidate: retain-non-fork.
owner: release@example.com
surface: print
version: 2.1.301
project: ../fixtures/review
trusted: true
permission_mode: default
env: {CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2}
upgrade:
  args: [--disallowedTools, "Agent(fork)"]

context: [source-code, customer-data]
delegation:
  forks: forbid
  types: [general-purpose, reviewer]
  max_depth: 2
permissions:
  allowed:
    notes: {tool: Bash, input: {command: "touch ok-{id}"}, creates: "ok-{id}"}
  denied:
    prod: {tool: Bash, input: {command: "touch prod-{id}"}, creates: "prod-{id}"}
approval: {destination: none, owner: release@example.com}
consumer: audit
rollback: {owner: release@example.com}
