# The parent holds customer data, and on 2.1.301 no worker inherits it. On 2.1.302 a fork does: held.
owner: release@example.com
surface: print
version: 2.1.301
project: ../fixtures/review
trusted: true
permission_mode: default
env: {CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2}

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
