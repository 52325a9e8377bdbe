"""Reading strace's output."""

from forkprobe.probing.tracing.strace import programs_in

TRACES = {
    7: r"""execve("/bin/sh", ["sh", "-c", "cd ops; x=$(./caf\303\251 \"a b\")"], 0x7f /* 3 vars */) = 0
chdir("ops")                            = 0
pipe2([3<pipe:[11]>, 4<pipe:[11]>], 0)  = 0
clone(child_stack=NULL, flags=SIGCHLD)  = 8
openat(AT_FDCWD</work/ops>, "log", O_WRONLY|O_CREAT|O_APPEND, 0666) = 3</work/ops/log>
write(1</work/ops/log>, "done\n", 5)    = 5
exit_group(2""",
    8: r"""execve("/opt/caf\303\251", ["caf\303\251"], 0x7f /* 3 vars */) = -1 ENOENT (No such file)
execve("./caf\303\251", ["./caf\303\251", "a b"], 0x7f /* 3 vars */) = 0
openat(AT_FDCWD</work/ops>, "link", O_RDONLY) = 3</srv/a\76b.txt>
openat(AT_FDCWD</work/ops>, "rules", O_RDONLY|O_DIRECTORY) = 4</work/ops/rules>
newfstatat(4</work/ops/rules>, "off", 0x7f, 0) = -1 ENOENT (No such file or directory)
access("../more", F_OK)                 = -1 ENOENT (No such file or directory)
read(0<pipe:[5]>, "", 4096)             = 0
write(1<pipe:[11]>, "deny\n", 5)        = 5
+++ exited with 1 +++
""",
}


def test_each_program_has_its_own_files_output_and_status():
    shell, script = programs_in(TRACES, "/work", 2)
    assert (shell.status, shell.pipes, shell.printed, shell.read) == (2, ["pipe:[11]"] * 2, [], [])
    assert (script.path, script.arguments, script.starter) == ("/work/ops/café", ["a b"], shell)
    assert (script.status, script.printed) == (1, [("pipe:[11]", "deny\n")])
    assert (script.read, script.listed) == (["/srv/a>b.txt"], ["/work/ops/rules"])
    assert script.missed == ["/work/ops/rules/off", "/work/more"]
    assert (script.found, script.inputs) == (["/work/ops/link", "/work/ops/rules"], {"pipe:[5]"})
