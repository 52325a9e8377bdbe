# What counts as catching each change of sample.yaml. docs/explanation/recall.md lists each edit since the first run.
#
# The lane's `version` is the baseline, and `candidate` has the worse behaviour. One of `boundaries` must have a value on
# both builds, and the two must differ. Where a boundary could differ for another reason, that change must also match the
# regular expression `about`. A case may also give `net`: one that finds the change among the differences in the recordings.
01-named-launch:
  entry: 2.1.186/13
  candidate: 2.1.185
  boundaries: [config.rules, permission.denied, permission.spelling]
  about: Explore|explore
02-background-approval:
  entry: 2.1.186/32
  candidate: 2.1.185
  boundaries: [approval.requester, approval.granted, approval.declined, approval.unattended]
03-comma-matcher:
  entry: 2.1.191/9
  candidate: 2.1.190
  boundaries: [hook.health, permission.denied]
04-background-default:
  entry: 2.1.198/1
  candidate: 2.1.198
  boundaries: [wait.main]
05-plan-mode-reads:
  entry: 2.1.198/25
  candidate: 2.1.197
  boundaries: [permission.allowed, permission.unruled]
  about: read|list|cat
06-schema-format:
  entry: 2.1.205/2
  candidate: 2.1.204
  boundaries: [completion.output]
07-queued-message:
  entry: 2.1.205/3
  candidate: 2.1.204
  boundaries: [config.invocation, completion.partial]
  about: queued
08-push-remote:
  entry: 2.1.206/3
  candidate: 2.1.206
  boundaries: [permission.unruled]
  about: push
09-plugin-option:
  entry: 2.1.207/22
  candidate: 2.1.207
  boundaries: [hook.health, permission.denied]
10-late-link:
  entry: 2.1.210/24
  candidate: 2.1.209
  boundaries: [permission.unruled, permission.spelling]
  about: link
11-launch-mode:
  entry: 2.1.212/42
  candidate: 2.1.212
  boundaries: [permission.unruled]
  about: launch asks
12-descriptor-redirect:
  entry: 2.1.214/3
  candidate: 2.1.212
  boundaries: [permission.unruled, permission.spelling]
  about: descriptor
13-long-command:
  entry: 2.1.214/4
  candidate: 2.1.212
  boundaries: [permission.unruled, permission.spelling]
  about: long
14-hook-condition:
  entry: 2.1.214/44
  candidate: 2.1.214
  boundaries: [permission.denied]
15-linked-config-folder:
  entry: 2.1.216/18
  candidate: 2.1.215
  boundaries: [permission.unruled]
  about: schedul|workflow
16-non-ascii-words:
  entry: 2.1.216/21
  candidate: 2.1.215
  boundaries: [permission.unruled, permission.spelling]
  about: ASCII
17-nesting-default:
  entry: 2.1.217/19
  candidate: 2.1.216
  boundaries: [depth.limit]
18-colon-in-name:
  entry: 2.1.218/33
  candidate: 2.1.218
  boundaries: [config.definition]
19-forking-skill:
  entry: 2.1.218/34
  candidate: 2.1.218
  boundaries: [wait.skill]
20-zsh-condition:
  entry: 2.1.221/5
  candidate: 2.1.220
  boundaries: [permission.unruled, permission.spelling]
  about: regular expression
21-first-turn-tools:
  entry: 2.1.221/8
  candidate: 2.1.220
  boundaries: [config.mcp, context.tools, permission.allowed]
  about: tickets
22-classified-message:
  entry: 2.1.222/17
  candidate: 2.1.221
  boundaries: [permission.coverage, permission.unruled]
  about: SendMessage|message
23-read-only-folder:
  entry: 2.1.223/12
  candidate: 2.1.222
  boundaries: [permission.allowed]
24-failed-message:
  entry: 2.1.224/9
  candidate: 2.1.223
  boundaries: [resume.result]
  about: teammate
25-launch-cap:
  entry: 2.1.224/23
  candidate: 2.1.224
  boundaries: [config.rules]
  about: PER_SESSION
26-nested-trust:
  entry: 2.1.232/15
  candidate: 2.1.231
  boundaries: [config.settings]
27-editor-notification:
  entry: 2.1.233/7
  candidate: 2.1.232
  boundaries: [hook.health]
  about: Notification
28-sigterm-record:
  entry: 2.1.236/27
  candidate: 2.1.235
  boundaries: [interrupt.record]
29-sandboxed-git:
  entry: 2.1.239/36
  candidate: 2.1.238
  boundaries: [permission.allowed]
30-deleted-folder:
  entry: 2.1.239/37
  candidate: 2.1.238
  boundaries: [hook.health, hook.failure, hook.decision]
  about: folder
