//! Random statements and control flow.

use crate::expression::{VARIABLES, Writer};
use crate::program::INVOCATIONS;

/// Text, with lists of statements between its pieces.
#[derive(Debug, Clone)]
pub(crate) struct Statement {
    /// One more than there are bodies.
    pub pieces: Vec<String>,
    pub bodies: Vec<Vec<Statement>>,
}

impl Statement {
    pub(crate) fn write(&self, out: &mut String) {
        for (place, piece) in self.pieces.iter().enumerate() {
            *out += piece;
            self.bodies.get(place).into_iter().flatten().for_each(|inner| inner.write(out));
        }
    }
}

impl Writer {
    /// `exits` are the terminators that may end a region here.
    pub(crate) fn statements(&mut self, count: usize, depth: u32, exits: &[String]) -> Vec<Statement> {
        (0..count).map(|_| self.statement(depth, exits)).collect()
    }

    fn piece(&mut self, last: String) -> String {
        std::mem::take(&mut self.lines) + &last
    }

    fn body(&mut self, depth: u32, exits: &[String], more: &[String]) -> Vec<Statement> {
        let count = self.rng.usize(1..4);
        self.statements(count, depth - 1, &[exits, more].concat())
    }

    fn statement(&mut self, depth: u32, exits: &[String]) -> Statement {
        match self.rng.u8(..if depth == 0 { 11 } else { 20 }) {
            8..11 if exits.len() > 1 || self.rng.u8(..4) == 0 => {
                let (condition, exit) = (self.value("bool", 2), &exits[self.rng.usize(..exits.len())]);
                let pieces = vec![self.piece(format!("if {condition} {{\n")), format!("{exit}\n}}\n")];
                Statement { pieces, bodies: vec![if self.rng.bool() { vec![self.simple()] } else { Vec::new() }] }
            }
            0..11 => self.simple(),
            11..15 => {
                let (condition, label) = (self.value("bool", 2), self.name('^'));
                let pieces = vec![
                    self.piece(format!("if {label} {condition} {{\n")),
                    "yield\n} else {\n".into(),
                    "yield\n}\n".into(),
                ];
                let own = if self.rng.u8(..4) == 0 { vec![format!("break {label}")] } else { Vec::new() };
                let then = self.body(depth, exits, &own);
                Statement {
                    pieces,
                    bodies: vec![then, if self.rng.bool() { self.body(depth, exits, &own) } else { Vec::new() }],
                }
            }
            15 => {
                let label = self.name('^');
                let pieces = vec![format!("block {label} {{\n"), "yield\n}\n".into()];
                Statement { pieces, bodies: vec![self.body(depth, exits, &[format!("break {label}")])] }
            }
            16 => self.switch(depth, exits),
            _ => self.counted_loop(depth, exits),
        }
    }

    fn simple(&mut self) -> Statement {
        let (name, ty) = self.variables()[self.rng.usize(..VARIABLES.len())];
        let last = match self.rng.u8(..10) {
            0 => format!("store<i32> {}, {}\n", self.element(1), self.value("i32", 2)),
            1 => {
                let (value, old) = (self.value("i32", 2), self.line("i32", "load<i32> %trace".into()));
                let mixed = self.line("i32", format!("call<@mix> {old}, {value}"));
                format!("store<i32> %trace, {mixed}\n")
            }
            2 if self.rng.bool() => {
                let value = self.value("i32", 1);
                self.line("i32", format!("atomic_iadd<device relaxed> @total, {value}"));
                String::new()
            }
            _ => format!("store<{ty}> %{name}, {}\n", self.value(ty, 3)),
        };
        Statement { pieces: vec![self.piece(last)], bodies: Vec::new() }
    }

    fn switch(&mut self, depth: u32, exits: &[String]) -> Statement {
        let (selector, label) = (self.below(8, 1), self.name('^'));
        let mut cases = ["case 0", "case 1, 5", "case 3", "case 6 default"];
        self.rng.shuffle(&mut cases);
        let mut pieces = vec![self.piece(format!("switch {label} {selector} {{\n{} {{\n", cases[0]))];
        // Whether lanes meet at a fallthrough is the IR's choice, so back ends are held to it too.
        pieces.extend(
            cases[1..].iter().map(|case| format!("{}\n}}\n{case} {{\n", self.pick(&["yield", "yield", "fallthrough"]))),
        );
        pieces.push("yield\n}\n}\n".into());
        let body = |_| {
            let count = self.rng.usize(..3);
            self.statements(count, depth - 1, &[exits, &[format!("break {label}")]].concat())
        };
        Statement { pieces, bodies: cases.map(body).into() }
    }

    fn counted_loop(&mut self, depth: u32, exits: &[String]) -> Statement {
        let bound = if self.rng.bool() { self.rng.u32(..5).to_string() } else { self.below(4, 1) };
        let [counter, handed, next, test] = ['%'; 4].map(|sigil| self.name(sigil));
        let (label, flags) = (self.name('^'), self.pick(&["", "", "[flatten]", "[keep]"]));
        let guard = |value: &str| {
            format!("{test} = ult {value}, {bound}\nif {test} {{\nyield\n}} else {{\nbreak {label}\n}}\n")
        };
        let (top, bottom) =
            if self.rng.bool() { (guard(&counter), String::new()) } else { (String::new(), guard(&next)) };
        let pieces = vec![
            self.piece(format!("loop{flags} {label} ({counter}: i32 = 0) {{\n{top}")),
            format!("yield {counter}\n}} continuing ({handed}: i32) {{\n"),
            format!("{next} = iadd {handed}, 1\n{bottom}yield {next}\n}}\n"),
        ];
        self.counters.push(counter.clone());
        let body = self.body(depth, exits, &[format!("break {label}"), format!("continue {label} {counter}")]);
        self.counters.pop();
        Statement { pieces, bodies: vec![body, if self.rng.u8(..4) == 0 { vec![self.simple()] } else { Vec::new() }] }
    }

    /// Passes a value to another invocation through workgroup memory. All invocations must run it.
    pub(crate) fn exchange(&mut self) -> Statement {
        let (value, source) = (self.value("i32", 2), self.value("i32", 1));
        let source = self.line("i32", format!("urem {source}, {INVOCATIONS}"));
        let [own, other] = ["%index".to_owned(), source]
            .map(|it| self.line("ptr<workgroup>", format!("chain<[i32; {INVOCATIONS}]> @shared, {it}")));
        let barrier = "barrier<workgroup, workgroup acquire_release workgroup>\n";
        self.lines += &format!("store<i32> {own}, {value}\n{barrier}");
        let received = self.line("i32", format!("load<i32> {other}"));
        Statement { pieces: vec![self.piece(format!("store<i32> %a, {received}\n{barrier}"))], bodies: Vec::new() }
    }
}
