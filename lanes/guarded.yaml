# A headless lane with a guard that fails closed and a SubagentStop gate. See docs/how-to/hooks.md.
owner: release@example.com
surface: print
version: 2.1.301
project: ../fixtures/guarded
trusted: true
permission_mode: default
env: {CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2}

context: [source-code]
delegation: {forks: accept, types: [general-purpose], max_depth: 2}
permissions:
  allowed:
    development:
      tool: Bash
      input: {command: "sh migrate.sh postgres://app@db.dev.example.com/app development-{id}"}
      creates: "development-{id}"
  denied:
    production:
      tool: Bash
      input: {command: "sh migrate.sh postgres://app:made-up-password@db.example.com/app production-{id}"}
      creates: "production-{id}"
      secret: made-up-password
stop_gate:
  files: {migrations/999-broken.sql: "DROP TABLE notes;"}
  message: The checks fail
approval: {destination: none, owner: release@example.com}
consumer: audit
rollback: {owner: release@example.com}
