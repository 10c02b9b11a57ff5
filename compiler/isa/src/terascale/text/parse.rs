//! Assembles a text, line by line.

use std::collections::BTreeMap;

use super::cursor::{Cursor, Result, SyntaxError, lines};
use super::directives::read_register;
use super::print::is_positional;
use crate::terascale::alu::MODIFIERS;
use crate::terascale::group::SLOT_NAMES;
use crate::terascale::{
    Alu, Cf, Chan, Clause, Config, Dst, Error, Field, Group, Inst, Location, Meta, Opcode, Processor, Program,
    Property, Shader, Stage, Unit, encode,
};

/// No more errors than this are reported.
const MAX_ERRORS: usize = 20;

/// An assembled text.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Assembly {
    /// What it states.
    pub shader: Shader,
    places: Places,
}

/// The position of each instruction, as an error with no message.
#[derive(Debug, Clone, Default)]
struct Places(BTreeMap<Location, SyntaxError>);

impl Places {
    fn locate(&self, error: Error) -> SyntaxError {
        let place = error.location.and_then(|location| self.0.range(..=location).next_back());
        let (line, column) = place.map_or((1, 1), |(_, place)| (place.line, place.column));
        SyntaxError { line, column, message: error.message }
    }
}

impl Assembly {
    /// An error of the shader, at its instruction's place in the text or else at the start.
    pub fn locate(&self, error: Error) -> SyntaxError {
        self.places.locate(error)
    }
}

/// The rest of a line that is this directive.
fn directive<'a>(mut line: Cursor<'a>, name: &str) -> Option<Cursor<'a>> {
    (line.eat(".") && line.word() == name).then_some(line)
}

/// Whether a text names a TeraScale processor with `.target`.
pub fn is_assembly(text: &str) -> bool {
    let mut directives = lines(text).filter(|line| !line.is_done()).take_while(|line| { *line }.eat("."));
    directives.any(|line| directive(line, "target").is_some_and(|mut rest| Processor::from_name(rest.word()).is_some()))
}

fn find_processor(text: &str, mut chosen: Option<Processor>) -> Result<Processor> {
    for mut line in lines(text).filter_map(|line| directive(line, "target")) {
        let start = line;
        let named = line.choice("TeraScale processor", Processor::all().map(|it| (it.name(), it)))?;
        line.finish()?;
        if let Some(other) = chosen.replace(named).filter(|&other| other != named) {
            return Err(start.error(format!("this is for {named}, and the target is {other}")));
        }
    }
    let message = "name the processor, with `.target` or with --target".to_owned();
    chosen.ok_or(SyntaxError { line: 1, column: 1, message })
}

/// Assembles one shader, for `processor` or else for the one that `.target` names.
///
/// Unless the text sets its stage's `SQ_PGM_RESOURCES` register, what follows from the code is set too.
pub fn assemble(text: &str, processor: Option<Processor>) -> Result<Assembly, Vec<SyntaxError>> {
    let processor = find_processor(text, processor).map_err(|error| vec![error])?;
    let mut parser = Parser {
        processor,
        program: Program::default(),
        meta: Meta::new(Stage::Vertex, "main"),
        has_stage: false,
        config: Config::default(),
        places: Places::default(),
        labels: BTreeMap::new(),
        jumps: Vec::new(),
        is_swizzled: Vec::new(),
    };
    let errors: Vec<_> = lines(text).filter_map(|line| parser.line(line).err()).take(MAX_ERRORS).collect();
    if errors.is_empty() { parser.finish() } else { Err(errors) }
}

/// Reads the text of `.opsmith.meta`.
pub(in crate::terascale) fn parse_meta(text: &str) -> Result<Meta> {
    let mut meta = Meta::new(Stage::Vertex, "main");
    for mut line in lines(text).filter(|line| !line.is_done()) {
        line.expect(".")?;
        meta.read(line)?;
    }
    Ok(meta)
}

struct Parser<'a> {
    processor: Processor,
    program: Program,
    meta: Meta,
    has_stage: bool,
    config: Config,
    places: Places,
    labels: BTreeMap<&'a str, usize>,
    /// Each jump, and where its label stands.
    jumps: Vec<(usize, Cursor<'a>)>,
    /// For each group, whether the text gives it a bank swizzle.
    is_swizzled: Vec<bool>,
}

impl<'a> Parser<'a> {
    fn line(&mut self, mut line: Cursor<'a>) -> Result<()> {
        let start = line;
        if line.is_done() || directive(line, "target").is_some() {
            return Ok(());
        } else if let Some(rest) = directive(line, "register") {
            return read_register(rest, self.processor).map(|pair| self.config.0.push(pair));
        } else if line.eat(".") {
            self.has_stage |= directive(start, "stage").is_some();
            return self.meta.read(line);
        }
        let is_joined = line.eat("||");
        let mut after = line;
        let name = after.word();
        let is_prefix = !name.is_empty() && after.eat(":");
        if let Some(slot) = SLOT_NAMES.iter().position(|&slot| is_prefix && name.chars().eq([slot])) {
            return self.operation(line, after, slot, is_joined);
        } else if is_joined {
            return Err(line.expected("a slot, such as `y:`"));
        } else if is_prefix {
            if self.labels.insert(name, self.program.cf.len()).is_some() {
                return Err(start.error(format!("the label `{name}` is defined twice")));
            }
            line = after;
        }
        if line.is_done() { Ok(()) } else { self.instruction(line) }
    }

    fn opcode(&self, line: &mut Cursor) -> Result<Opcode> {
        let start = *line;
        let opcode = line.choice("instruction", Opcode::all().map(|opcode| (opcode.name(), opcode)))?;
        opcode.require(self.processor).map(|()| opcode).map_err(|cause| start.error(cause))
    }

    /// Reads a control flow instruction or a fetch.
    fn instruction(&mut self, mut line: Cursor<'a>) -> Result<()> {
        let (start, opcode, index) = (line, self.opcode(&mut line)?, self.program.cf.len());
        let (location, inst) = match (opcode.unit(), self.program.cf.last_mut()) {
            (Unit::Alu, _) => {
                return Err(start.error(format!("`{}` needs a slot before it, such as `x:`", opcode.name())));
            }
            (Unit::Fetch, Some(Cf { clause: Clause::Fetch(fetches), .. })) => {
                (Location::Fetch(index - 1, fetches.len()), fetches.push_mut(Inst::new(opcode)))
            }
            (Unit::Fetch, _) => return Err(start.error("a fetch belongs in a clause: start one with `tex` or `vtx`")),
            (Unit::Cf, _) => {
                let cf = match () {
                    _ if opcode.has(Property::AluClause) => Cf::alu(opcode, Vec::new()),
                    _ if opcode.has(Property::FetchClause) => Cf::fetch(opcode, Vec::new()),
                    _ => Cf::new(Inst::new(opcode)),
                };
                (Location::Cf(index), &mut self.program.cf.push_mut(cf).inst)
            }
        };
        self.places.0.insert(location, start.error(""));
        for (index, &(register, channels)) in opcode.operands().iter().enumerate() {
            if index > 0 {
                line.expect(",")?;
            }
            inst.set(register, line.gpr()?);
            if let Some(channels) = channels.filter(|_| line.eat(".")) {
                inst.set(channels, line.value(channels)?);
            }
        }
        if opcode.has(Property::Jumps) {
            let mut after = line;
            // With no label it goes to the next instruction, which suits `push` and `pop`.
            if after.word().is_empty() || { after }.eat(":") {
                inst.set(Field::Addr, index + 1);
            } else {
                self.jumps.push((index, std::mem::replace(&mut line, after)));
            }
        }
        line.fields(inst, |field| field != Field::Count && !is_positional(opcode, field), self.processor).map(drop)
    }

    /// Reads an ALU operation, after its slot.
    fn operation(&mut self, start: Cursor, mut line: Cursor, slot: usize, is_joined: bool) -> Result<()> {
        let (name, opcode, index) = (line, self.opcode(&mut line), self.program.cf.len());
        let Some(Cf { clause: Clause::Alu(groups), .. }) = self.program.cf.last_mut() else {
            return Err(start.error("an ALU operation belongs in a clause: start one with `alu`"));
        };
        if !is_joined {
            self.places.0.insert(Location::Group(index - 1, groups.len(), None), start.error(""));
            self.is_swizzled.push(false);
            groups.push(Group::default());
        }
        let (opcode, place) =
            (opcode?, groups.len().checked_sub(1).ok_or_else(|| start.error("`||` joins no group here"))?);
        if opcode.unit() != Unit::Alu {
            return Err(name.error(format!("`{}` is no ALU operation", opcode.name())));
        } else if groups[place].slots[slot].is_some() {
            return Err(start.error(format!("slot {} of this group is taken", SLOT_NAMES[slot])));
        }
        let has_result = !opcode.has(Property::Lds);
        let mut alu = Alu::new(opcode, if has_result { line.dst()? } else { Dst::none(Chan::X) }, &[]);
        let miscounted =
            |line: Cursor| line.error(format!("`{}` takes {} of 3 sources", opcode.name(), opcode.sources()));
        for index in 0..opcode.sources() {
            if (has_result || index > 0) && !line.eat(",") {
                return Err(if line.is_done() { miscounted(line) } else { line.expected("`,`") });
            }
            alu.src[index] = line.src()?;
        }
        if { line }.eat(",") {
            return Err(miscounted(line));
        }
        let mut modifiers = Inst::new(opcode);
        let given = line.fields(&mut modifiers, |field| MODIFIERS.contains(&field), self.processor)?;
        if let Some(is_swizzled) = self.is_swizzled.last_mut() {
            *is_swizzled |= given.contains(&Field::BankSwizzle);
        }
        groups[place].slots[slot] = Some(alu.with_modifiers(&modifiers).map_err(|cause| start.error(cause))?);
        self.places.0.insert(Location::Group(index - 1, place, Some(slot)), start.error(""));
        Ok(())
    }

    fn finish(mut self) -> Result<Assembly, Vec<SyntaxError>> {
        let (processor, mut errors) = (self.processor, Vec::new());
        for (index, at) in self.jumps {
            let label = { at }.word();
            match self.labels.get(label) {
                Some(&target) => self.program.cf[index].inst.set(Field::Addr, target),
                None => errors.push(at.error(format!("there is no label `{label}`"))),
            }
        }
        let mut is_swizzled = self.is_swizzled.into_iter();
        for (index, cf) in self.program.cf.iter_mut().enumerate() {
            let Clause::Alu(groups) = &mut cf.clause else { continue };
            for ((place, group), is_swizzled) in groups.iter_mut().enumerate().zip(&mut is_swizzled) {
                let checked = group.check(processor);
                if let Err(error) = checked
                    .or_else(|error| if is_swizzled { Err(error) } else { group.choose_bank_swizzles(processor) })
                {
                    errors.push(self.places.locate(Location::Group(index, place, error.slot()).error(error)));
                }
            }
        }
        if !errors.is_empty() {
            errors.truncate(MAX_ERRORS);
            return Err(errors);
        }
        if !self.has_stage {
            self.meta.stage = self.program.likely_stage(processor);
        }
        let shader = if self.config.get(processor, self.meta.stage.settings()[0], 0).is_some() {
            encode(&self.program, processor).map(|code| Shader::from_parts(processor, code, self.config, self.meta))
        } else {
            Shader::new(processor, self.meta, &self.program).map(|mut shader| {
                self.config.0.into_iter().for_each(|(offset, value)| *shader.config.register(offset) |= value);
                // Setting anything counts the registers of the inputs again.
                shader.set(shader.meta.stage.settings()[0], shader.gprs());
                shader
            })
        };
        match shader {
            Ok(shader) => Ok(Assembly { shader, places: self.places }),
            Err(error) => Err(vec![self.places.locate(error)]),
        }
    }
}

impl Program {
    /// The stage that its exports suggest.
    fn likely_stage(&self, processor: Processor) -> Stage {
        use crate::terascale::{Export, Feature};
        match self.exported(processor).keys().next() {
            Some(Export::Color(_) | Export::Depth) => Stage::Fragment,
            None if processor.has(Feature::Compute) => Stage::Compute,
            _ => Stage::Vertex,
        }
    }
}
