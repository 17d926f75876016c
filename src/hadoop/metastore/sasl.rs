//! Thrift's SASL transport with the GSSAPI mechanism (RFC 4752): the handshake, then signed or encrypted frames.

use std::io::{Read, Write};

use anyhow::{Context as _, Result, bail, ensure};
use itertools::Itertools;

use super::fields::MAX_MESSAGE;
use crate::error::ErrorKind;
use crate::hadoop::{HadoopConfig, gssapi, kerberos};

/// The byte before each frame of the handshake.
const START: u8 = 1;
const OK: u8 = 2;
pub const BAD: u8 = 3;
pub const ERROR: u8 = 4;
const COMPLETE: u8 = 5;

/// The values of `hadoop.rpc.protection`, with their bits in the handshake, strongest first.
const LEVELS: [(&str, u8); 3] = [("privacy", PRIVACY), ("integrity", 2), ("authentication", AUTHENTICATION)];
const PRIVACY: u8 = 4;
const AUTHENTICATION: u8 = 1;

/// A set of protection levels.
#[derive(Clone, Copy)]
pub struct Levels(u8);

impl Levels {
    /// Those that the user accepts: any, unless `hadoop.rpc.protection` lists some.
    pub fn accepted(config: &HadoopConfig) -> Result<Self> {
        let mut bits = 0;
        for name in config.list("hadoop.rpc.protection") {
            let Some((_, bit)) = LEVELS.iter().find(|(level, _)| name.eq_ignore_ascii_case(level)) else {
                return Err(ErrorKind::Configuration
                    .because(format!("hadoop.rpc.protection takes {}, not {name}", Self(u8::MAX).names())));
            };
            bits |= bit;
        }
        Ok(Self(if bits == 0 { u8::MAX } else { bits }))
    }

    fn iter(self) -> impl Iterator<Item = (&'static str, u8)> {
        LEVELS.into_iter().filter(move |(_, bit)| self.0 & bit != 0)
    }

    fn names(self) -> String {
        self.iter().map(|(name, _)| name).join(" or ")
    }

    fn strongest_of(self, offered: Self) -> Result<(&'static str, u8)> {
        Self(self.0 & offered.0).iter().next().ok_or_else(|| {
            ErrorKind::Refused.because(format!(
                "it offers {}, but hadoop.rpc.protection asks for {}",
                offered.names(),
                self.names()
            ))
        })
    }
}

/// An authenticated session, which frames all that follows the handshake.
pub struct SaslSession {
    context: gssapi::Context,
    level: u8,
}

impl SaslSession {
    pub fn negotiate(stream: &mut (impl Read + Write), mut context: gssapi::Context, accepted: Levels) -> Result<Self> {
        let (mut token, mut established) = context.step(&[]).map_err(kerberos::classify)?;
        send(stream, START, b"GSSAPI")?;
        let offer = loop {
            send(stream, OK, &token)?;
            let challenge = receive(stream, OK)?;
            if established {
                break context.unwrap(&challenge, false)?;
            }
            (token, established) = context.step(&challenge).map_err(kerberos::classify)?;
        };
        let [offered, _, _, _] = offer[..] else { bail!("its offer of protection is malformed") };
        let (name, level) = accepted.strongest_of(Levels(offered))?;
        // The other three bytes are the largest frame that we take, and zero where frames are not wrapped.
        let size = if level == AUTHENTICATION { 0 } else { u8::MAX };
        send(stream, COMPLETE, &context.wrap(&[level, size, size, size], false)?)?;
        receive(stream, COMPLETE)?;
        tracing::debug!("the metastore's protection is {name}");
        Ok(Self { context, level })
    }

    pub fn seal(&mut self, message: &[u8]) -> Result<Vec<u8>> {
        match self.level {
            AUTHENTICATION => frame(message),
            level => frame(&self.context.wrap(message, level == PRIVACY)?),
        }
    }

    /// Reads one message. Thrift sends each in a frame of its own.
    pub fn open(&mut self, stream: &mut impl Read) -> Result<Vec<u8>> {
        let frame = read_frame(stream)?;
        match self.level {
            AUTHENTICATION => Ok(frame),
            level => Ok(self.context.unwrap(&frame, level == PRIVACY)?),
        }
    }
}

fn frame(payload: &[u8]) -> Result<Vec<u8>> {
    Ok([&u32::try_from(payload.len())?.to_be_bytes(), payload].concat())
}

fn read_frame(stream: &mut impl Read) -> Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let length = u32::from_be_bytes(length) as usize;
    ensure!(length <= MAX_MESSAGE, "a SASL frame of {length} bytes is over the limit");
    let mut payload = vec![0; length];
    stream.read_exact(&mut payload)?;
    Ok(payload)
}

fn send(stream: &mut impl Write, status: u8, payload: &[u8]) -> Result<()> {
    Ok(stream.write_all(&[vec![status], frame(payload)?].concat())?)
}

fn receive(stream: &mut impl Read, expected: u8) -> Result<Vec<u8>> {
    let mut status = [0];
    // A metastore without SASL takes our first bytes for a length, and waits for more.
    stream.read_exact(&mut status).context("the SASL handshake failed (does the metastore use Kerberos?)")?;
    match status {
        [status] if status == expected => read_frame(stream),
        [BAD | ERROR] => {
            let reason: String = String::from_utf8_lossy(&read_frame(stream)?).chars().take(200).collect();
            Err(ErrorKind::Refused
                .because(format!("it turned our ticket down ({reason}); check hive.metastore.kerberos.principal")))
        }
        [other] => bail!("the SASL handshake got the unexpected status {other}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_strongest_level_that_both_sides_take_is_chosen() {
        assert_eq!(Levels(u8::MAX).strongest_of(Levels(7)).unwrap().0, "privacy");
        assert_eq!(Levels(3).strongest_of(Levels(7)).unwrap().0, "integrity");
    }

    #[test]
    fn a_server_cannot_talk_the_level_down() {
        let error = Levels(PRIVACY).strongest_of(Levels(3)).unwrap_err();
        assert_eq!(
            error.to_string(),
            "it offers integrity or authentication, but hadoop.rpc.protection asks for privacy"
        );
    }

    #[test]
    fn an_oversized_frame_is_refused_unread() {
        assert!(read_frame(&mut [0x7f; 4].chain(std::io::repeat(0))).unwrap_err().to_string().contains("limit"));
    }

    #[test]
    fn any_bytes_give_an_error_or_exactly_the_frame_that_they_begin_with() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut bytes = Vec::new();
            send(&mut bytes, random.u8(..7), &(0..random.u8(..20)).map(|_| random.u8(..)).collect_vec()).unwrap();
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
            bytes.truncate(random.usize(..2 * bytes.len()));
            if let Ok(payload) = receive(&mut &bytes[..], OK) {
                assert!(bytes[0] == OK && bytes[1..].starts_with(&frame(&payload).unwrap()));
                accepted += 1;
            }
        }
        assert!(accepted > 100);
    }
}
