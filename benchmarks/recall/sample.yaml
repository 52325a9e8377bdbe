# The sample behind `make recall`. It was fixed before any change was tried: see docs/explanation/recall.md.
#
# An entry is a release and the position, from 1, of an item under that release in Claude Code's public changelog.
changelog: {first: 2.1.181, last: 2.1.240, entries: 1180}

# Model-labelled: the entries on delegation, permissions, hooks or the end of a headless run that a script could show on Linux.
pool:
  2.1.181: [19]
  2.1.183: [11, 15]
  2.1.186: [13, 20, 26, 32]
  2.1.187: [5, 13]
  2.1.191: [9]
  2.1.195: [2]
  2.1.198: [1, 7, 8, 12, 25]
  2.1.199: [4, 5, 16]
  2.1.200: [9]
  2.1.203: [15]
  2.1.204: [1]
  2.1.205: [2, 3]
  2.1.206: [3, 5, 12]
  2.1.207: [6, 22]
  2.1.208: [11, 19, 20, 23, 42]
  2.1.210: [3, 9, 24]
  2.1.211: [3, 7, 31]
  2.1.212: [4, 7, 8, 9, 10, 42]
  2.1.214: [1, 3, 4, 5, 6, 14, 19, 40, 44, 45, 47]
  2.1.216: [8, 13, 18, 21]
  2.1.217: [18, 19, 20]
  2.1.218: [22, 26, 30, 33, 34]
  2.1.219: [6, 7, 24]
  2.1.221: [5, 8]
  2.1.222: [1, 2, 8, 12, 17]
  2.1.223: [6, 7, 12]
  2.1.224: [9, 10, 23]
  2.1.229: [28]
  2.1.232: [1, 15, 43, 48]
  2.1.233: [7, 20]
  2.1.234: [8, 47]
  2.1.235: [6]
  2.1.236: [21, 27]
  2.1.238: [38]
  2.1.239: [23, 36, 37]

# The draw is `random.Random(seed).sample(pool, 30)`, with the pool in the order above.
seed: 20261229
drawn:
  2.1.186/13: "Rules that deny an agent type, or limit the types that may start, now also bind a launch that gives the worker a name."
  2.1.186/32: "A background worker's call that needs approval is put to the user. Before, it was refused unasked."
  2.1.191/9: "A hook whose matcher lists tools with commas now runs."
  2.1.198/1: "A worker runs in the background unless the launch says otherwise."
  2.1.198/25: "A run that starts in plan mode makes read-only calls without approval."
  2.1.205/2: "An invalid output schema is an error, where the run used to succeed without the output. A schema may use `format`."
  2.1.205/3: "A message that is queued during a turn survives when that turn reaches the turn limit."
  2.1.206/3: "The built-in command that commits and pushes may push, unasked, to a remote that is not `origin`."
  2.1.207/22: "A plugin's hook is refused if its shell command has a user's option substituted into it."
  2.1.210/24: "The Bash sandbox also protects the target of a link that appears in `.claude` during the run."
  2.1.212/42: "A launch can no longer choose its worker's permission mode."
  2.1.214/3: "A command with an unusual redirect of a file descriptor needs approval."
  2.1.214/4: "A command of more than 10,000 characters needs approval."
  2.1.214/44: "A hook's condition on `dir/**` matches that folder at the top of the project only, no longer at any depth."
  2.1.216/18: "Saving a scheduled task or a workflow no longer writes through a `.claude` that links out of the project."
  2.1.216/21: "The permission check splits a command with non-ASCII characters into words as the shell does."
  2.1.217/19: "A worker cannot start workers unless a variable allows it."
  2.1.218/33: "An agent definition with a colon in its name is not loaded."
  2.1.218/34: "The worker of a skill that forks runs in the background."
  2.1.221/5: "A regular expression in `[[ ]]` in which zsh would run a command needs approval."
  2.1.221/8: "In print mode, the first request waits for the servers of `--mcp-config`, and so has their tools."
  2.1.222/17: "In auto mode, the classifier sees a message to another agent before it is sent."
  2.1.223/12: "Commands start in the Bash sandbox even if it denies writing to the working folder."
  2.1.224/9: "A message that could not be written to a teammate's inbox is reported as an error."
  2.1.224/23: "A run may start more than 200 workers."
  2.1.232/15: "A repository inside a trusted folder is no longer trusted with it."
  2.1.233/7: "Under an editor or the desktop app, a request for approval fires the Notification hook."
  2.1.236/27: "SIGTERM in a headless run no longer leaves an interruption and made-up refusals in the record."
  2.1.239/36: "Git works in the Bash sandbox in a repository that turns on per-worktree configuration."
  2.1.239/37: "Hooks still run after the working folder is deleted."
