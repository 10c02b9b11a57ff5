//! Turns a crash or a runaway inside glslang or naga into an error about the input.
//!
//! Neither can be stopped, and after a crash the heap cannot be trusted, so the process ends. With one input it says
//! why first. A batch instead starts the command again, to give each remaining input a process of its own. Nothing is
//! set up until a GLSL or WGSL source is read.

#![expect(unsafe_code, reason = "signals, and what may be called in their handlers")]

use std::cell::Cell;
use std::ffi::{CString, c_char, c_int};
use std::io::Write;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use opsmith::Diagnostic;

use super::batch::{self, Progress};
use super::console::Console;

/// What reading may take, and what each MiB of source adds to that.
const SECONDS: [f64; 2] = [5.0, 60.0];
const MEMORY_MIB: [f64; 2] = [768.0, 2048.0];
const SIGNALS: [c_int; 6] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];

/// A thread that is reading.
struct Reader {
    thread: ThreadId,
    console: Arc<Console>,
    file: String,
    source_bytes: usize,
    since: Instant,
    before: Usage,
}

static READERS: Mutex<Vec<Reader>> = Mutex::new(Vec::new());
/// The command line of a batch that can start again, with a gap after the program for its [`Progress`].
static RESTART: OnceLock<Vec<AtomicPtr<c_char>>> = OnceLock::new();

thread_local! {
    /// What to say if this thread crashes. A signal handler cannot format it.
    static LAST_WORDS: Cell<Option<*const str>> = const { Cell::new(None) };
}

fn readers() -> MutexGuard<'static, Vec<Reader>> {
    READERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn crash(file: &str) -> Diagnostic {
    Diagnostic::error("the front end crashed on this shader").in_file(file)
}

/// Runs `read`, which gives `file` to glslang or naga.
pub(super) fn watch<T>(console: &Arc<Console>, file: &str, source_bytes: usize, read: impl FnOnce() -> T) -> T {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(install);
    let (thread, since, before) = (thread::current().id(), Instant::now(), Usage::now());
    let last_words = console.format(&crash(file), &mut None);
    readers().push(Reader { thread, console: console.clone(), file: file.to_owned(), source_bytes, since, before });
    LAST_WORDS.set(Some(last_words.as_str()));
    // A panic ends the process in the hook, so nothing unwinds past this.
    let result = read();
    LAST_WORDS.set(None);
    readers().retain(|reader| reader.thread != thread);
    result
}

/// Counts an included file as part of this thread's source.
pub(super) fn add_source(bytes: usize) {
    let thread = thread::current().id();
    readers().iter_mut().filter(|reader| reader.thread == thread).for_each(|reader| reader.source_bytes += bytes);
}

/// From now on, trouble starts the command again.
pub(super) fn allow_restart() {
    let Ok(program) = std::env::current_exe() else { return };
    let arguments = [program.into_os_string(), "".into()].into_iter().chain(std::env::args_os().skip(1));
    let pointers = arguments.map(|argument| CString::new(argument.into_vec()).unwrap_or_default().into_raw());
    _ = RESTART.set(pointers.chain([std::ptr::null_mut()]).map(AtomicPtr::new).collect());
}

/// Makes a write beyond the limit on file sizes fail, where it would kill the process.
pub(super) fn survive_large_files() {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}

/// Lets the main thread's stack grow to `bytes`, and says whether it can. Only Linux heeds a limit that is raised so late.
pub(super) fn let_stack_grow(bytes: usize) -> bool {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the calls touch nothing but `limit`.
    cfg!(target_os = "linux")
        && unsafe {
            libc::getrlimit(libc::RLIMIT_STACK, &mut limit) == 0
                && libc::setrlimit(libc::RLIMIT_STACK, &libc::rlimit { rlim_cur: bytes as _, ..limit }) == 0
        }
}

fn install() {
    for signal in SIGNALS {
        // SAFETY: zeros are an empty mask, and the handler calls only what handlers may. Rust gives each thread the
        // second stack on which it runs.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_signal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if let Some(reader) = readers().iter().find(|reader| reader.thread == thread::current().id()) {
            give_up(&reader.console.format(&crash(&reader.file).with_note(panic), &mut None));
        }
        usual(panic);
    }));
    _ = thread::Builder::new().stack_size(256 << 10).spawn(|| {
        loop {
            thread::sleep(Duration::from_millis(25));
            readers().iter().for_each(Reader::check);
        }
    });
}

extern "C" fn on_signal(signal: c_int) {
    // SAFETY: `watch` keeps the text alive for as long as it is set. Any other crash takes its usual course.
    unsafe {
        if let Some(last_words) = LAST_WORDS.get() {
            give_up(&*last_words);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Restarts a batch, or else prints `message` and exits. It neither allocates nor waits for long.
fn give_up(message: &str) -> ! {
    let progress = batch::freeze();
    let mut flag = [0; 64];
    // SAFETY: the arguments end in NULs, their list ends in a null, and an atomic pointer is laid out as a plain one.
    unsafe {
        if let (Some(arguments), Some(Progress { finished, any_refused })) = (RESTART.get(), progress) {
            _ = write!(&mut flag[..], "--resume={finished},{any_refused}");
            arguments[1].store(flag.as_mut_ptr().cast(), Ordering::SeqCst);
            libc::execv(arguments[0].load(Ordering::SeqCst), arguments.as_ptr().cast());
        }
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(1)
    }
}

impl Reader {
    /// Usage is the whole process's. In a batch that may blame the wrong input, which then passes on its own.
    fn check(&self) {
        let allowed = |[base, more]: [f64; 2]| (base + more * self.source_bytes as f64 / f64::from(1 << 20)).floor();
        let (now, seconds, memory) = (Usage::now(), allowed(SECONDS), allowed(MEMORY_MIB));
        let limit = if (now.seconds - self.before.seconds).min(self.since.elapsed().as_secs_f64()) > seconds {
            format!("{seconds} s")
        } else if now.peak_mib - self.before.peak_mib > memory {
            format!("{memory} MiB of memory")
        } else {
            return;
        };
        let error = Diagnostic::error(format!("reading this shader takes more than the limit of {limit}"))
            .with_note("look for macros, includes or constant arrays that multiply");
        give_up(&self.console.format(&error.in_file(&self.file), &mut None));
    }
}

/// What the process has taken so far.
struct Usage {
    seconds: f64,
    peak_mib: f64,
}

impl Usage {
    fn now() -> Self {
        // SAFETY: the struct is all integers, and the call fills it.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let units_in_mib = if cfg!(target_vendor = "apple") { 1 << 20 } else { 1 << 10 };
        Self {
            seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
            peak_mib: usage.ru_maxrss as f64 / f64::from(units_in_mib),
        }
    }
}
