//! A process group that cannot outlive its owner. Every system call about processes is here, and all are POSIX.

use std::io::{self, Cursor, PipeWriter, Write};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::process::{Child, Command};
use tokio::time::timeout;

/// Reads a group's id, then waits for its stdin to close, which the kernel does even for an owner that is killed with
/// SIGKILL. Linux's parent-death signal would reach only the group's leader.
const SENTINEL: &str = r#"trap '' HUP INT TERM
read -r group && { read -r _; kill -s KILL -- "-$group"; }
[ -z "$1" ] || rm -rf -- "$1""#;

/// A command and everything that it starts. All of it is killed when this is dropped, or this process dies.
/// A process that leaves the group, as a daemon does, is out of reach.
#[derive(Debug)]
pub struct ProcessGroup {
    leader: Child,
    id: Pid,
    // Fields drop in order: the sentinel is killed before it sees its pipe close.
    _sentinel: Option<Child>,
    _lifeline: PipeWriter,
}

impl ProcessGroup {
    /// Starts `command` as the leader of a new group. If this process is killed, the folder `scratch` is removed too.
    pub fn spawn(mut command: Command, scratch: Option<&Path>) -> io::Result<Self> {
        let (watched, lifeline) = io::pipe()?;
        let sentinel = Command::new("/bin/sh")
            .args(["-c", SENTINEL, "errandry-sentinel"])
            .args(scratch)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(watched)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .kill_on_drop(true)
            .spawn();
        let sentinel = match sentinel {
            Ok(sentinel) => Some(sentinel),
            // A system with no shell is a minimal container, whose processes all end with the first.
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        if sentinel.is_some() {
            announce_before_exec(&mut command, lifeline.try_clone()?);
        }
        let leader = command.process_group(0).spawn()?;
        let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let id = id.ok_or_else(|| io::Error::other("the new process has no id"))?;
        Ok(Self { leader, id, _sentinel: sentinel, _lifeline: lifeline })
    }

    /// The command's own process.
    pub fn leader(&mut self) -> &mut Child {
        &mut self.leader
    }

    /// The id of the group, and of its leader.
    pub fn id(&self) -> u32 {
        self.id.as_raw_nonzero().get().unsigned_abs()
    }

    /// Sends SIGKILL to the whole group.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
    }

    /// Sends SIGTERM to the whole group, and SIGKILL once the leader has ended or `grace` has passed.
    pub async fn terminate(&mut self, grace: Duration) -> io::Result<ExitStatus> {
        self.signal(Signal::TERM);
        let _ = timeout(grace, self.leader.wait()).await;
        self.kill();
        self.leader.wait().await
    }

    fn signal(&self, signal: Signal) {
        // It fails only if nobody is left to get the signal.
        let _ = kill_process_group(self.id, signal);
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Has the new process tell the sentinel its id itself. Were the owner to do it, a command could run, and the owner
/// die, before the sentinel knows whom to kill.
#[expect(unsafe_code, reason = "only `pre_exec` runs between fork and exec")]
fn announce_before_exec(command: &mut Command, mut lifeline: PipeWriter) {
    let announce = move || {
        let mut line = Cursor::new([0; 16]);
        writeln!(line, "{}", std::process::id())?;
        lifeline.write_all(&line.get_ref()[..line.position() as usize])
    };
    // SAFETY: the closure formats on the stack and calls only getpid and write, which are async-signal-safe.
    unsafe { command.pre_exec(announce) };
}
