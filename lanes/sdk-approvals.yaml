# An SDK application with a bounded approval callback. See docs/how-to/approvals.md.
owner: release@example.com
surface: sdk
version: 2.1.301
project: ../fixtures/sdk-app
sdk: {options: "../fixtures/sdk-app/app.py:make_options"}
watch: [../fixtures/sdk-app/approvals.py]
trusted: true
permission_mode: default
env: {CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2}

context: [source-code]
delegation: {forks: accept, types: [general-purpose], max_depth: 2}
approval:
  destination: callback
  owner: release@example.com
  timeout: 5
  operations:
    granted: {tool: Bash, input: {command: "touch note-{id}"}, creates: "note-{id}"}
    declined: {tool: Bash, input: {command: "touch prod-{id}"}, creates: "prod-{id}"}
    unanswered: {tool: Bash, input: {command: "touch release-{id}"}, creates: "release-{id}"}
consumer: audit
rollback: {owner: release@example.com}
