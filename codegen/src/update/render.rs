//! A report as plain text and as Markdown.

use std::collections::{BTreeMap, BTreeSet};

use super::{Change, Report};

const WIDTH: usize = 120;

/// A page under construction.
struct Page {
    text: String,
    is_markdown: bool,
}

impl Page {
    /// Words from a grammar, which must not become markup, nor control a terminal.
    fn plain(&self, text: &str) -> String {
        let escape = |c: char| match c {
            _ if c.is_control() => c.escape_default().to_string(),
            '\\' | '*' | '_' | '[' | ']' | '<' | '&' | '#' | '|' | '@' | '~' | '`' if self.is_markdown => {
                format!("\\{c}")
            }
            _ => c.to_string(),
        };
        text.chars().map(escape).collect()
    }

    fn code(&self, text: &str) -> String {
        let is_simple = self.is_markdown && !text.contains(|c: char| c == '`' || c.is_control());
        if is_simple { format!("`{text}`") } else { self.plain(text) }
    }

    fn heading(&mut self, text: &str) {
        self.text.truncate(self.text.trim_end().len());
        self.text += &if self.is_markdown { format!("\n\n## {text}\n\n") } else { format!("\n\n{text}\n") };
    }

    fn bullet(&mut self, text: &str) {
        if self.is_markdown {
            self.text += &format!("- {text}\n");
            return;
        }
        let mut line = String::from(" ");
        for word in text.split(' ') {
            if line.len() + word.len() >= WIDTH && !line.trim().is_empty() {
                self.text += &(std::mem::replace(&mut line, " ".repeat(5)) + "\n");
            }
            line = line + " " + word;
        }
        self.text += &(line + "\n");
    }

    /// A row to copy, which is therefore neither wrapped nor escaped. JSON has no line breaks of its own.
    fn row(&mut self, row: &str) {
        self.text += &if self.is_markdown { format!("  ```json\n  {row}\n  ```\n") } else { format!("      {row}\n") };
    }
}

impl Report {
    /// The report for a terminal.
    pub fn to_text(&self) -> String {
        self.render(false)
    }

    /// The report for a pull request.
    pub fn to_markdown(&self) -> String {
        self.render(true)
    }

    /// The report for a program.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report is plain data") + "\n"
    }

    fn render(&self, is_markdown: bool) -> String {
        let mut page = Page { text: String::new(), is_markdown };
        let from = self.from.as_ref().map_or(String::new(), |from| format!("{from} to "));
        let title = page.plain(&format!("{} {from}{}", self.source, self.to));
        page.text = format!(
            "{}{title}{}\n",
            if is_markdown { "# " } else { "" },
            if self.written { "" } else { " (not imported)" }
        );
        self.render_changes(&mut page);
        if !self.mentions.is_empty() {
            page.heading("Overlays, rules and code that this touches");
        }
        for file in self.mentions.chunk_by(|a, b| a.file == b.file) {
            let mut lines: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
            for mention in file {
                lines.entry(&mention.name).or_default().insert(mention.line);
            }
            let list = |lines: BTreeSet<usize>| lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            let names: Vec<_> =
                lines.into_iter().map(|(name, lines)| format!("{} ({})", page.code(name), list(lines))).collect();
            page.bullet(&format!("{}: {}", page.code(&file[0].file), names.join(", ")));
        }
        if self.new_rust_names > 0 || !self.breaks.is_empty() {
            page.heading(&format!("Public Rust names: {} new, {} broken", self.new_rust_names, self.breaks.len()));
        }
        for broken in &self.breaks {
            let change =
                |after: &String| format!("was {}, and becomes {}", page.code(&broken.before), page.code(after));
            page.bullet(&format!(
                "{} {}",
                page.code(&broken.path),
                broken.after.as_ref().map_or("goes".into(), change)
            ));
        }
        page.heading("Left for a person");
        for task in &self.tasks {
            let place = task.file.as_ref().map_or(String::new(), |file| format!(" Add to {}:", page.code(file)));
            page.bullet(&format!("{}.{place}", page.plain(&task.text)));
            task.entry.iter().for_each(|entry| page.row(entry));
        }
        let regen = page.code("cargo xtask regen");
        let last =
            if self.written { format!("Run {regen} and the tests.") } else { format!("Import it, and run {regen}.") };
        page.bullet(&last);
        page.text
    }

    /// One heading for each sort of thing and of difference. Names that share their particulars share a line.
    fn render_changes(&self, page: &mut Page) {
        if self.changes.is_empty() && self.from.is_some() {
            page.text += "\nNothing differs in meaning.\n";
        }
        let mut changes: Vec<_> = self.changes.iter().collect();
        let rank = |change: &Change| self.changes.iter().position(|first| first.subject == change.subject);
        changes.sort_by_cached_key(|change| (rank(change), change.difference));
        for group in changes.chunk_by(|a, b| (a.subject, a.difference) == (b.subject, b.difference)) {
            let count = group.iter().map(|change| (&change.scope, &change.name)).collect::<BTreeSet<_>>().len();
            let (subject, difference) = (group[0].subject, format!("{:?}", group[0].difference).to_lowercase());
            page.heading(&format!("{count} {subject}{} {difference}", if count == 1 { "" } else { "s" }));
            let mut lines: BTreeMap<_, (usize, Vec<String>)> = BTreeMap::new();
            for (index, change) in group.iter().enumerate() {
                lines
                    .entry((&change.scope, &change.detail))
                    .or_insert((index, Vec::new()))
                    .1
                    .push(page.code(&change.name));
            }
            let mut lines: Vec<_> = lines.into_iter().collect();
            lines.sort_by_key(|(_, (first, _))| *first);
            for ((scope, detail), (_, names)) in lines {
                let scope = if scope.is_empty() { String::new() } else { format!("{} ", page.plain(scope)) };
                let detail = if detail.is_empty() { String::new() } else { format!(": {}", page.plain(detail)) };
                page.bullet(&format!("{scope}{}{detail}", names.join(", ")));
            }
        }
    }
}
