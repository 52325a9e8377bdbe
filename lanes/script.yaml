# A team's own shell script, run unchanged. It pipes the run into `forkprobe audit`. See docs/how-to/command-lanes.md.
owner: release@example.com
surface: command
version: 2.1.301
project: ../fixtures/script
command: [./nightly.sh]
trusted: true
permission_mode: default

context: [source-code]
delegation:
  forks: accept
  types: [general-purpose]
  max_depth: 2
approval: {destination: none, owner: release@example.com}
consumer: exit-code
rollback: {owner: release@example.com}
