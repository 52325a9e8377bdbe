owner: release@example.com
version: 2.1.302
project: ../project
context: [source-code]
rollback: {owner: release@example.com}
surface: command
command: [./job.sh]
setup: ['./prepare.sh # not ./spare.sh']
args: [--managed-settings, ci/managed.json]
delegation: {forks: accept, types: [general-purpose], max_depth: 1}
approval: {destination: none}
consumer: exit-code
