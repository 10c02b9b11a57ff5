//! Runs the directives in a file's comments, in the file's folder. `%s` is the file and `%t` an empty folder.
//!
//! | Directive | Meaning |
//! |---|---|
//! | `$ ARGUMENTS` | Runs `opsmith`, which must succeed |
//! | `$1 ARGUMENTS`, `$2 …` | The same, with this exit status |
//! | `> TEXT` | What it printed holds this, after what the directives before found |
//! | `! TEXT` | What it printed does not hold this |
//! | `file NAME` | Takes the file's text as what was printed |
//! | `job JSON` | Runs the file on the interpreter, and compiled on the simulator |
//! | `on PROCESSORS` | Later jobs are simulated on these, and not on the usual ones |
//! | `interpret JSON` | The same on the interpreter alone, for what AMD targets refuse |
//! | `through TARGETS` | Also runs that job on what each SPIR-V target makes of the file, optimized and not |
//! | `= ARG TYPE: NUMBERS` | Each of those runs left this in that buffer |

use std::path::{Path, PathBuf};
use std::process::Command;

use datatest_stable::Result;
use opsmith::job::{Number, Scalar};

struct Runner<'a> {
    path: &'a Path,
    folder: tempfile::TempDir,
    printed: String,
    /// How much of that has been matched.
    matched: usize,
    results: Vec<PathBuf>,
    processors: Vec<&'a str>,
}

pub(crate) fn check(path: &Path, text: String) -> Result<()> {
    let mut runner = Runner {
        path,
        folder: tempfile::tempdir()?,
        printed: String::new(),
        matched: 0,
        results: Vec::new(),
        processors: crate::PROCESSORS.into(),
    };
    let mut count = 0;
    for (number, line) in (1..).zip(text.lines()) {
        let comment = line.trim_start().strip_prefix("; ").or(line.trim_start().strip_prefix("// "));
        if let Some((directive, rest)) = comment.and_then(|comment| comment.split_once(' ')) {
            let done = runner.obey(directive, rest).map_err(|error| {
                eprintln!("{}", runner.printed);
                format!("{}:{number}: {error}", path.display())
            });
            count += usize::from(done?);
        }
    }
    if count == 0 { Err("the file has no directives".into()) } else { Ok(()) }
}

impl<'a> Runner<'a> {
    /// Says whether the comment was a directive.
    fn obey(&mut self, directive: &str, rest: &'a str) -> Result<bool> {
        match directive {
            "$" | "$1" | "$2" => self.opsmith(rest, directive[1..].parse().unwrap_or(0))?,
            ">" => {
                self.matched +=
                    self.printed[self.matched..].find(rest).ok_or(format!("`{rest}` is missing"))? + rest.len()
            }
            "!" if self.printed.contains(rest) => return Err(format!("`{rest}` is there").into()),
            "!" => {}
            "on" => self.processors = rest.split(' ').collect(),
            "job" => self.run_on(rest, &self.processors.clone())?,
            "file" => {
                (self.printed, self.matched) = (String::from_utf8_lossy(&std::fs::read(self.expand(rest))?).into(), 0)
            }
            "interpret" => self.run_on(rest, &[])?,
            "through" => self.run_through(rest)?,
            "=" => self.compare(rest)?,
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn expand(&self, word: &str) -> String {
        let name = self.path.file_name().unwrap_or_default();
        word.replace("%s", &name.to_string_lossy()).replace("%t", &self.folder.path().to_string_lossy())
    }

    fn opsmith(&mut self, arguments: &str, status: i32) -> Result<()> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_opsmith"));
        command
            .current_dir(self.path.parent().ok_or("no folder")?)
            .args(arguments.split(' ').map(|word| self.expand(word)));
        let done = command.output()?;
        (self.printed, self.matched) = (String::from_utf8_lossy(&[done.stderr, done.stdout].concat()).into_owned(), 0);
        if done.status.code() == Some(status) {
            Ok(())
        } else {
            Err(format!("`opsmith {arguments}`: {}", done.status).into())
        }
    }

    fn run_on(&mut self, job: &str, processors: &[&str]) -> Result<()> {
        std::fs::write(self.folder.path().join("job.json"), job)?;
        let parsed = opsmith::job::Job::parse(job, |_| Err(std::io::ErrorKind::NotFound.into()))?;
        let constants: String = parsed.spec.iter().map(|(id, value)| format!(" --spec {id}={value}")).collect();
        self.opsmith("run %s --job %t/job.json --out %t/source", 0)?;
        for processor in processors {
            self.opsmith(&format!("compile %s --target {processor} -o %t/code{constants}"), 0)?;
            self.opsmith(&format!("run %t/code --job %t/job.json --out %t/{processor}"), 0)?;
        }
        self.results = ["source"].iter().chain(processors).map(|name| self.folder.path().join(name)).collect();
        Ok(())
    }

    fn run_through(&mut self, targets: &str) -> Result<()> {
        for (target, level) in targets.split(' ').flat_map(|target| [(target, ""), (target, " -O0")]) {
            let name = format!("{target}{}", level.trim());
            self.opsmith(&format!("compile %s --target {target} -o %t/code{level}"), 0)?;
            self.opsmith(&format!("run %t/code --job %t/job.json --out %t/{name}"), 0)?;
            self.results.push(self.folder.path().join(name));
        }
        Ok(())
    }

    fn compare(&self, expectation: &str) -> Result<()> {
        let (place, numbers) = expectation.split_once(':').ok_or("expected ARG TYPE: NUMBERS")?;
        let (argument, ty) = place.split_once(' ').ok_or("expected ARG TYPE")?;
        let ty: Scalar = serde_json::from_value(ty.into())?;
        let expected: Option<Vec<_>> =
            numbers.split_whitespace().map(|number| Some(Number::parse(number)?.to_f64())).collect();
        for folder in &self.results {
            let bytes = std::fs::read(folder.join(format!("arg{argument}.bin")))?;
            let actual: Vec<_> = bytes.chunks(ty.size()).map(|bytes| ty.decode(bytes).to_f64()).collect();
            if Some(&actual) != expected.as_ref() {
                return Err(format!("{} has {actual:?}", folder.display()).into());
            }
        }
        if self.results.is_empty() { Err("no job has run".into()) } else { Ok(()) }
    }
}
