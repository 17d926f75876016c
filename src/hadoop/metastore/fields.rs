//! Thrift structs as trees of numbered fields, so that a table passes through us with all that we do not know of it.

use std::collections::BTreeMap;
use std::io::Read;

use anyhow::{Result, bail, ensure};
use thrift::TConfiguration;
use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TFieldIdentifier, TInputProtocol, TListIdentifier, TMapIdentifier,
    TMessageIdentifier, TMessageType, TOutputProtocol, TType,
};

/// In bytes. A table's entry is a few thousand.
pub const MAX_MESSAGE: usize = 16 << 20;
const MAX_VALUES: usize = 200_000;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Bool(bool),
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    /// A double's bits.
    Double(u64),
    /// A string or a binary.
    Bytes(Vec<u8>),
    Struct(Struct),
    List(TType, Vec<Value>),
    Set(TType, Vec<Value>),
    Map(TType, TType, Vec<(Value, Value)>),
}

/// A field that is missing, or of another type than the one asked for, reads as `None` or as empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct(BTreeMap<i16, Value>);

impl Struct {
    pub fn of(id: i16, value: impl Into<Value>) -> Self {
        Self::default().with(id, value)
    }

    pub fn with(mut self, id: i16, value: impl Into<Value>) -> Self {
        self.0.insert(id, value.into());
        self
    }

    /// The lowest field: the only one of a reply.
    pub fn into_first(mut self) -> Option<(i16, Value)> {
        self.0.pop_first()
    }

    pub fn text(&self, id: i16) -> Option<&str> {
        self.0.get(&id)?.text()
    }

    pub fn integer(&self, id: i16) -> Option<i64> {
        match *self.0.get(&id)? {
            Value::I32(number) => Some(number.into()),
            Value::I64(number) => Some(number),
            _ => None,
        }
    }

    pub fn child(&self, id: i16) -> Option<&Self> {
        self.0.get(&id)?.fields()
    }

    pub fn children(&self, id: i16) -> Vec<&Self> {
        let Some(Value::List(_, items)) = self.0.get(&id) else { return Vec::new() };
        items.iter().filter_map(Value::fields).collect()
    }

    pub fn texts(&self, id: i16) -> BTreeMap<String, String> {
        let Some(Value::Map(_, _, pairs)) = self.0.get(&id) else { return BTreeMap::new() };
        pairs.iter().filter_map(|(key, value)| Some((key.text()?.to_owned(), value.text()?.to_owned()))).collect()
    }
}

impl Value {
    fn text(&self) -> Option<&str> {
        if let Self::Bytes(bytes) = self { str::from_utf8(bytes).ok() } else { None }
    }

    fn fields(&self) -> Option<&Struct> {
        if let Self::Struct(fields) = self { Some(fields) } else { None }
    }

    fn kind(&self) -> TType {
        match self {
            Self::Bool(_) => TType::Bool,
            Self::I8(_) => TType::I08,
            Self::I16(_) => TType::I16,
            Self::I32(_) => TType::I32,
            Self::I64(_) => TType::I64,
            Self::Double(_) => TType::Double,
            Self::Bytes(_) => TType::String,
            Self::Struct(_) => TType::Struct,
            Self::List(..) => TType::List,
            Self::Set(..) => TType::Set,
            Self::Map(..) => TType::Map,
        }
    }
}

macro_rules! conversions {
    ($($from:ty => $convert:expr,)*) => {
        $(impl From<$from> for Value {
            fn from(value: $from) -> Self {
                $convert(value)
            }
        })*
    };
}

conversions! {
    bool => Value::Bool,
    i32 => Value::I32,
    i64 => Value::I64,
    Struct => Value::Struct,
    &str => |text: &str| Value::Bytes(text.into()),
    Vec<Struct> => |items: Vec<Struct>| Value::List(TType::Struct, items.into_iter().map(Value::Struct).collect()),
    BTreeMap<String, String> => |texts: BTreeMap<String, String>| {
        let pairs = texts.into_iter().map(|(key, value)| (Value::Bytes(key.into()), Value::Bytes(value.into())));
        Value::Map(TType::String, TType::String, pairs.collect())
    },
}

/// A call or its answer, in Thrift's binary protocol.
#[derive(Debug, PartialEq)]
pub struct Message {
    pub header: TMessageIdentifier,
    pub body: Struct,
}

impl Message {
    pub fn call(method: &str, sequence: i32, arguments: Struct) -> Self {
        Self { header: TMessageIdentifier::new(method, TMessageType::Call, sequence), body: arguments }
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let mut output = TBinaryOutputProtocol::new(&mut bytes, true);
        output.write_message_begin(&self.header)?;
        write_struct(&mut output, &self.body)?;
        Ok(bytes)
    }

    pub fn decode(source: impl Read) -> Result<Self> {
        let limits = TConfiguration::builder().max_string_size(Some(MAX_MESSAGE)).build()?;
        let mut input = TBinaryInputProtocol::with_config(source.take(MAX_MESSAGE as u64), true, limits);
        let decoded = input
            .read_message_begin()
            .map_err(anyhow::Error::from)
            .and_then(|header| Ok(Self { header, body: Decoder { input: &mut input, values: 0 }.fields(0)? }));
        // The crate's errors display their kind, and keep the cause to themselves.
        decoded.map_err(|error| match error.downcast() {
            Ok(thrift::Error::Transport(error)) => anyhow::anyhow!(error.message),
            Ok(thrift::Error::Protocol(error)) => anyhow::anyhow!("not a Thrift message: {}", error.message),
            Ok(other) => other.into(),
            Err(error) => error,
        })
    }
}

// The binary protocol has no bytes for the beginning of a struct, nor for the end of anything but a struct's fields.
fn write_struct(output: &mut dyn TOutputProtocol, fields: &Struct) -> thrift::Result<()> {
    for (&id, value) in &fields.0 {
        output.write_field_begin(&TFieldIdentifier { name: None, field_type: value.kind(), id: Some(id) })?;
        write(output, value)?;
    }
    output.write_field_stop()
}

fn write(output: &mut dyn TOutputProtocol, value: &Value) -> thrift::Result<()> {
    match value {
        Value::Bool(flag) => output.write_bool(*flag),
        Value::I8(number) => output.write_i8(*number),
        Value::I16(number) => output.write_i16(*number),
        Value::I32(number) => output.write_i32(*number),
        Value::I64(number) => output.write_i64(*number),
        Value::Double(bits) => output.write_double(f64::from_bits(*bits)),
        Value::Bytes(bytes) => output.write_bytes(bytes),
        Value::Struct(fields) => write_struct(output, fields),
        Value::List(kind, items) | Value::Set(kind, items) => {
            output.write_list_begin(&TListIdentifier::new(*kind, items.len() as i32))?;
            items.iter().try_for_each(|item| write(output, item))
        }
        Value::Map(keys, values, pairs) => {
            output.write_map_begin(&TMapIdentifier::new(*keys, *values, pairs.len() as i32))?;
            pairs.iter().flat_map(|(key, value)| [key, value]).try_for_each(|item| write(output, item))
        }
    }
}

struct Decoder<'a> {
    input: &'a mut dyn TInputProtocol,
    /// A value takes far more memory than its bytes, so they are counted too.
    values: usize,
}

impl Decoder<'_> {
    fn fields(&mut self, depth: usize) -> Result<Struct> {
        let mut fields = BTreeMap::new();
        loop {
            match self.input.read_field_begin()? {
                TFieldIdentifier { field_type: TType::Stop, .. } => return Ok(Struct(fields)),
                field => fields.insert(field.id.unwrap_or_default(), self.value(field.field_type, depth + 1)?),
            };
        }
    }

    fn value(&mut self, kind: TType, depth: usize) -> Result<Value> {
        self.values += 1;
        ensure!(depth <= MAX_DEPTH, "a message is nested over {MAX_DEPTH} deep");
        ensure!(self.values <= MAX_VALUES, "a message has over {MAX_VALUES} values");
        Ok(match kind {
            TType::Bool => Value::Bool(self.input.read_bool()?),
            TType::I08 => Value::I8(self.input.read_i8()?),
            TType::I16 => Value::I16(self.input.read_i16()?),
            TType::I32 => Value::I32(self.input.read_i32()?),
            TType::I64 => Value::I64(self.input.read_i64()?),
            TType::Double => Value::Double(self.input.read_double()?.to_bits()),
            TType::String => Value::Bytes(self.input.read_bytes()?),
            TType::Struct => Value::Struct(self.fields(depth)?),
            TType::List | TType::Set => {
                let TListIdentifier { element_type, size } = self.input.read_list_begin()?;
                let items = (0..size).map(|_| self.value(element_type, depth + 1)).collect::<Result<_>>()?;
                if kind == TType::List { Value::List(element_type, items) } else { Value::Set(element_type, items) }
            }
            TType::Map => {
                let map = self.input.read_map_begin()?;
                let keys = map.key_type.unwrap_or(TType::Stop);
                let values = map.value_type.unwrap_or(TType::Stop);
                let pairs = (0..map.size).map(|_| Ok((self.value(keys, depth + 1)?, self.value(values, depth + 1)?)));
                Value::Map(keys, values, pairs.collect::<Result<_>>()?)
            }
            other => bail!("a message has a value of type {other}"),
        })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn any_value(random: &mut Rng, depth: u32) -> Value {
        let inner = |random: &mut Rng| any_value(random, depth + 1);
        match random.u8(..if depth < 4 { 11 } else { 7 }) {
            0 => Value::Bool(random.bool()),
            1 => Value::I8(random.i8(..)),
            2 => Value::I16(random.i16(..)),
            3 => Value::I32(random.i32(..)),
            4 => Value::I64(random.i64(..)),
            5 => Value::Double(random.u64(..)),
            6 => Value::Bytes((0..random.u8(..9)).map(|_| random.u8(..)).collect()),
            7 => Value::Struct(Struct((0..random.u8(..5)).map(|_| (random.i16(..), inner(random))).collect())),
            container => {
                let item = inner(random);
                let other = inner(random);
                let count = random.usize(..3);
                match container {
                    8 => Value::List(item.kind(), vec![item; count]),
                    9 => Value::Set(item.kind(), vec![item; count]),
                    _ => Value::Map(item.kind(), other.kind(), vec![(item, other); count]),
                }
            }
        }
    }

    fn any_message(random: &mut Rng) -> Message {
        Message::call("method", random.i32(..), Struct((0..4).map(|id| (id, any_value(random, 0))).collect()))
    }

    fn decode_value(value: Value) -> Result<Message> {
        Message::decode(&Message::call("method", 1, Struct::of(1, value)).encode()?[..])
    }

    #[test]
    fn fields_of_every_type_survive_a_round_trip() {
        let mut random = Rng::with_seed(1);
        for _ in 0..2_000 {
            let message = any_message(&mut random);
            assert_eq!(Message::decode(&message.encode().unwrap()[..]).unwrap(), message);
        }
    }

    #[test]
    fn a_message_that_is_cut_short_is_an_error() {
        let mut random = Rng::with_seed(2);
        for _ in 0..2_000 {
            let bytes = any_message(&mut random).encode().unwrap();
            assert!(Message::decode(&bytes[..random.usize(..bytes.len())]).is_err());
        }
    }

    #[test]
    fn a_damaged_message_is_an_error_or_a_sound_message() {
        let mut random = Rng::with_seed(3);
        for _ in 0..20_000 {
            let mut bytes = any_message(&mut random).encode().unwrap();
            for _ in 0..random.u8(1..4) {
                let place = random.usize(..bytes.len());
                bytes[place] = if random.bool() { random.u8(..) } else { random.u8(..17) };
            }
            if let Ok(message) = Message::decode(&bytes[..]) {
                assert_eq!(Message::decode(&message.encode().unwrap()[..]).unwrap(), message);
            }
        }
    }

    #[test]
    fn depth_count_and_size_are_bounded() {
        let deep = (0..MAX_DEPTH).fold(Value::Bool(true), |inner, _| Value::List(inner.kind(), vec![inner]));
        assert!(decode_value(deep).unwrap_err().to_string().contains("nested"));
        let many = Value::List(TType::Bool, vec![Value::Bool(true); MAX_VALUES]);
        assert!(decode_value(many).unwrap_err().to_string().contains("values"));
        assert!(decode_value(Value::Bytes(vec![0; MAX_MESSAGE])).is_err());
    }
}
