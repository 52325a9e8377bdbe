owner: release@example.com
version: 2.1.302
project: ../project
context: [source-code]
rollback: {owner: release@example.com}
exclude: ['*.md', words.sh, node_modules]
args: [--output-format, json]
upgrade: {args: [--verbose]}
sdk: {read: first-result}
delegation: {forks: accept, types: unknown, max_depth: 1}
approval: {destination: none}
consumer: audit
