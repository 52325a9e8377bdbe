owner: release@example.com
surface: print
version: 2.1.302
project: ../project
trusted: true
permission_mode: default
env:
  CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH: 2
context:
- source-code
delegation:
  forks: forbid
  types:
  - general-purpose
  max_depth: 2
approval:
  destination: none
  owner: release@example.com
consumer: audit
rollback:
  owner: release@example.com
documentation:
  read: '2026-01-02'
  defaults:
    context.fork: unavailable
