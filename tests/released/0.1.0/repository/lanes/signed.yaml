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
  forks: accept
  types:
  - general-purpose
  max_depth: 2
approval:
  destination: none
  owner: release@example.com
consumer:
  command:
  - ./gate.sh
rollback:
  owner: release@example.com
watch:
- ../nightly.sh
upgrade:
  args:
  - --verbose
  env:
    A: 1
expect:
  wait.main: background
waivers:
- boundary: wait.main
  observed: foreground
  reason: Reviewed.
  owner: release@example.com
  expires: '2999-01-01'
permissions:
  denied:
    prod:
      tool: Bash
      input:
        command: touch prod-{id}
      creates: prod-{id}
stop:
- SIGTERM
