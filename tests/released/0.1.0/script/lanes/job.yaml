owner: release@example.com
surface: command
version: 2.1.302
project: ../project
command: [./job.sh]
context: [source-code]
delegation: {forks: accept, types: [general-purpose], max_depth: 1}
approval: {destination: none}
consumer: exit-code
rollback: {owner: release@example.com}
