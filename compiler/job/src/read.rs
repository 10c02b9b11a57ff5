//! The JSON form of a job.

use std::collections::BTreeMap;
use std::{fmt, io};

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::json::Reader;
use crate::read_image::{Png, Texels};
use crate::{
    Address, Arg, ArgKind, Dimension, Error, Handle, Image, Job, MAX_ARG_BYTES, Number, Scalar, Slot, TexelFormat,
};

const ONE_CONTENT: &str = "give exactly one of \"data\", \"file\" and \"size\"";

// Numbers stay raw: that keeps their position, and serde_json's own floats may be off by an ulp.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a job: an object with \"groups\" and \"args\"")]
struct RawJob<'a> {
    #[serde(rename = "format")]
    _format: Option<u32>,
    entry: Option<String>,
    #[serde(borrow)]
    groups: &'a RawValue,
    group_size: Option<&'a RawValue>,
    #[serde(default)]
    spec: BTreeMap<String, &'a RawValue>,
    #[serde(default)]
    args: Vec<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an argument: an object such as {\"set\": 0, \"binding\": 0, \"size\": 64}")]
struct RawArg<'a> {
    set: Option<u32>,
    binding: Option<u32>,
    element: Option<u32>,
    #[serde(default)]
    push_constants: bool,
    #[serde(default)]
    by_value: bool,
    local: Option<u32>,
    #[serde(rename = "type")]
    scalar: Option<Scalar>,
    #[serde(borrow)]
    data: Option<Vec<&'a RawValue>>,
    file: Option<String>,
    size: Option<u64>,
    #[serde(default)]
    addresses: Vec<Address>,
    image: Option<&'a RawValue>,
    png: Option<&'a RawValue>,
    texel_buffer: Option<TexelFormat>,
    sampler: Option<&'a RawValue>,
}

impl Job {
    /// Reads a job from JSON. `read_file` is given each file's name as the job spells it.
    pub fn parse(text: &str, read_file: impl FnMut(&str) -> io::Result<Vec<u8>>) -> Result<Self, Error> {
        let reader = Reader { text };
        reader.check_format(text, "job")?;
        let raw: RawJob = reader.json(text)?;
        let mut job = Self::new(reader.dimensions(raw.groups, "groups")?);
        job.entry = raw.entry;
        if let Some(size) = raw.group_size {
            job.group_size = Some(reader.dimensions(size, "group_size")?);
            if job.group_size.is_some_and(|size| size.contains(&0)) {
                return Err(reader.error(size, "\"group_size\" must be at least 1 on each axis".into()));
            }
        }
        for (id, value) in raw.spec {
            let cause = |_| reader.error(value, format!("\"spec\" takes numeric constant ids, not {id:?}"));
            job.spec.push((id.parse().map_err(cause)?, reader.number(value)?));
        }
        job.spec.sort_by_key(|&(id, _)| id);
        reader.add_args(&mut job, &raw.args, read_file).map(|()| job)
    }
}

impl<'a> Reader<'a> {
    fn dimensions(&self, raw: &'a RawValue, name: &str) -> Result<[u32; 3], Error> {
        match self.json::<Vec<u32>>(raw.get())?[..] {
            [x] => Ok([x, 1, 1]),
            [x, y] => Ok([x, y, 1]),
            [x, y, z] => Ok([x, y, z]),
            _ => Err(self.error(raw, format!("\"{name}\" takes one to three numbers: x, y and z"))),
        }
    }

    fn number(&self, raw: &RawValue) -> Result<Number, Error> {
        Number::parse(raw.get().trim_matches('"')).ok_or_else(|| self.error(raw, format!("{raw} is not a number")))
    }

    /// Gives a job its arguments, and checks them against each other.
    pub(crate) fn add_args(
        &self,
        job: &mut Job,
        args: &[&'a RawValue],
        mut read_file: impl FnMut(&str) -> io::Result<Vec<u8>>,
    ) -> Result<(), Error> {
        for (index, arg) in args.iter().enumerate() {
            job.args.push(self.arg(arg, &mut read_file).map_err(|error| error.of_argument(index))?);
        }
        job.conflict().map_or(Ok(()), |(index, cause)| Err(self.error(args[index], cause).of_argument(index)))
    }

    pub(crate) fn arg(
        &self,
        at: &'a RawValue,
        mut read_file: impl FnMut(&str) -> io::Result<Vec<u8>>,
    ) -> Result<Arg, Error> {
        let fail = |cause: &str| self.error(at, cause.into());
        let raw: RawArg = self.json(at.get())?;
        let slot = match (raw.set, raw.binding, raw.element) {
            (set, Some(binding), element) => Some(Slot { set: set.unwrap_or(0), binding, element }),
            (None, None, None) => None,
            _ => return Err(fail("\"set\" and \"element\" need a \"binding\"")),
        };
        let kind = match (slot, raw.push_constants, raw.by_value, raw.local) {
            (slot, false, false, None) => ArgKind::Buffer(slot),
            (None, true, false, None) => ArgKind::PushConstants,
            (None, false, true, None) => ArgKind::ByValue,
            (None, false, false, Some(size)) => ArgKind::Local(size),
            _ => return Err(fail("give only one of \"binding\", \"push_constants\", \"by_value\" and \"local\"")),
        };
        let unreadable = |name: &str, error: &dyn fmt::Display| fail(&format!("cannot read {name:?}: {error}"));
        let mut read = |name: &str| read_file(name).map_err(|error| unreadable(name, &error));
        let contents = match (&raw.data, &raw.file, raw.size, raw.png) {
            (None, None, None, None) => Texels::Zeros,
            _ if raw.local.is_some() => return Err(fail("\"local\" memory starts undefined, and takes no contents")),
            (Some(data), None, None, None) => Texels::Raw(
                self.data(raw.scalar.ok_or_else(|| fail("\"data\" needs a \"type\", such as \"u32\""))?, data)?,
            ),
            (None, Some(name), None, None) => Texels::Raw(read(name)?),
            (None, None, Some(size), None) if size > MAX_ARG_BYTES => {
                return Err(fail(&format!("a \"size\" of {size} is over the limit of {MAX_ARG_BYTES} bytes")));
            }
            (None, None, Some(size), None) => Texels::Raw(vec![0; size as usize]),
            (None, None, None, Some(names)) => {
                let decode = |name: String| Png::decode(&read(&name)?).map_err(|error| unreadable(&name, &error));
                Texels::Pictures(self.one_or_more(names)?.into_iter().map(decode).collect::<Result<_, _>>()?)
            }
            (.., Some(_)) => return Err(fail("give at most one of \"data\", \"file\", \"size\" and \"png\"")),
            _ => return Err(fail(ONE_CONTENT)),
        };
        let (image, bytes) = match (raw.image.or(raw.png), raw.texel_buffer, contents) {
            (Some(_), Some(_), _) => return Err(fail("a \"texel_buffer\" takes no \"image\" or \"png\"")),
            (Some(_), None, texels) => self.image(raw.image, at, texels).map(|(image, bytes)| (Some(image), bytes))?,
            (None, Some(format), Texels::Raw(bytes)) if !bytes.len().is_multiple_of(format.size() as usize) => {
                return Err(fail(&format!("{} bytes are no whole number of texels of {format}", bytes.len())));
            }
            (None, Some(format), Texels::Raw(bytes)) => {
                let texels = u32::try_from(bytes.len() / format.size() as usize).unwrap_or(u32::MAX);
                (Some(Image::new(format, Dimension::Buffer, [texels, 1, 1])), bytes)
            }
            (None, None, Texels::Zeros) if raw.local.is_some() || raw.sampler.is_some() => (None, Vec::new()),
            (None, None, _) if raw.sampler.is_some() => return Err(fail("a sampler by itself takes no contents")),
            (None, None, Texels::Raw(bytes)) => (None, bytes),
            _ => return Err(fail(ONE_CONTENT)),
        };
        let kind = match (kind, image, raw.sampler.map(|sampler| self.sampler(sampler)).transpose()?) {
            (kind, None, None) => kind,
            (ArgKind::Buffer(slot), image, sampler) => ArgKind::Handle(Handle { slot, image, sampler }),
            _ => return Err(fail("an image or a sampler takes no \"push_constants\", \"by_value\" or \"local\"")),
        };
        Ok(Arg { kind, bytes, addresses: raw.addresses })
    }

    fn data(&self, scalar: Scalar, values: &[&RawValue]) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(values.len() * scalar.size());
        for value in values {
            let bits = scalar.encode(self.number(value)?);
            let bits = bits.ok_or_else(|| self.error(value, format!("{value} is not a value of type {scalar}")))?;
            bytes.extend(&bits.to_le_bytes()[..scalar.size()]);
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Job, Error> {
        Job::parse(text, |name| if name == "in.bin" { Ok(vec![7; 9]) } else { Err(io::ErrorKind::NotFound.into()) })
    }

    fn refusal(args: &str) -> String {
        parse(&format!("{{\"groups\": [1],\r\n\"args\": [{args}]}}")).unwrap_err().to_string()
    }

    #[test]
    fn reads_each_kind_of_argument() {
        let job = parse(
            r#"{"entry": "größe", "groups": [2, 3], "spec": {"10": 1.5, "2": true}, "args": [
                {"set": 1, "binding": 2, "element": 3, "type": "f32", "data": [1, "-inf"]},
                {"push_constants": true, "file": "in.bin", "addresses": [{"offset": 1, "arg": 2}]},
                {"size": 2}, {"by_value": true, "type": "i16", "data": [-2]}, {"local": 64}]}"#,
        )
        .unwrap();
        assert_eq!((job.entry.as_deref(), job.groups), (Some("größe"), [2, 3, 1]));
        assert_eq!(job.spec, [(2, Number::Int(1)), (10, Number::Float(1.5))]);
        assert_eq!((job.bound(1, 2, 3), job.bound(1, 2, 0)), (Some(0), None));
        assert_eq!(job.args[0].bytes, [0, 0, 0x80, 0x3F, 0, 0, 0x80, 0xFF]);
        let patched = job.push_constants().unwrap().bytes_with_addresses(|index| 0x100 + index as u64);
        assert_eq!(patched, [7, 2, 1, 0, 0, 0, 0, 0, 0]);
        assert_eq!(job.args[2], Arg::new(ArgKind::Buffer(None), [0, 0]));
        assert_eq!(job.args[3], Arg::new(ArgKind::ByValue, [0xFE, 0xFF]));
        assert_eq!(job.args[4].kind, ArgKind::Local(64));
    }

    #[test]
    fn workgroups_count_x_first_and_an_empty_grid_ends_at_once() {
        let ids: Vec<_> = Job::new([2, 1, 2]).group_ids().collect();
        assert_eq!(ids, [[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 0, 1]]);
        assert_eq!(Job::new([0, u32::MAX, u32::MAX]).group_ids().next(), None);
    }

    #[test]
    fn refusals_give_the_place_and_the_cause() {
        for (args, expected) in [
            (r#"{"type": "u8", "data": [1, 256]}"#, "line 2, column 37: argument 0: 256 is not a value of type u8"),
            (r#"{"data": [1]}"#, "needs a \"type\""),
            (r#"{"size": 4, "file": "in.bin"}"#, "exactly one of"),
            (r#"{"file": "gone.bin"}"#, "cannot read \"gone.bin\""),
            (r#"{"sise": 4}"#, "line 2, column 16: argument 0: unknown field `sise`"),
            (r#"{"size": 4294967296}"#, "over the limit"),
            (r#"{"binding": 1, "size": 4}, {"binding": 1, "size": 4}"#, "argument 0 already has set 0, binding 1"),
            (r#"{"size": 8, "addresses": [{"offset": 1, "arg": 0}]}"#, "overruns its 8 bytes"),
            (r#"{"size": 8, "addresses": [{"offset": 0, "arg": 1}]}"#, "argument 1, which is no buffer"),
        ] {
            assert!(refusal(args).contains(expected), "{args}: {}", refusal(args));
        }
        assert!(parse(r#"{"format": 2, "grid": 1}"#).unwrap_err().message.contains("has format 2"));
        assert_eq!(parse("").unwrap_err().position, Some((1, 1)));
    }
}
