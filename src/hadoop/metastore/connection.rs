//! One connection to one metastore, plain or Kerberized, on which every call has a deadline.

use std::fmt::{self, Display};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use thrift::protocol::{TMessageType, TType};
use url::Url;

use super::fields::{Message, Struct, Value};
use super::idl::{self, set_ugi};
use super::sasl::{self, Levels, SaslSession};
use crate::error::ErrorKind;
use crate::hadoop::kerberos::{self, Login};
use crate::hadoop::within;

const DEFAULT_PORT: u16 = 9083;
const CONNECT_LIMIT: Duration = Duration::from_secs(5);
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    host: String,
    port: u16,
}

impl Server {
    /// Reads `thrift://host:port,thrift://other:port`. The port defaults to 9083, and only the first needs its scheme.
    pub fn parse_all(uris: &str) -> Result<Vec<Self>> {
        let parse = |uri: &str| {
            let url = Url::parse(&format!("thrift://{}", uri.strip_prefix("thrift://").unwrap_or(uri))).ok()?;
            let bare = url.path().len() <= 1 && url.username().is_empty() && url.password().is_none();
            Some(Self { host: url.host_str().filter(|_| bare)?.to_owned(), port: url.port().unwrap_or(DEFAULT_PORT) })
        };
        let servers: Option<_> = uris.split(',').map(str::trim).map(parse).collect();
        servers.ok_or_else(|| {
            ErrorKind::Configuration.because("a Hive catalog is thrift://HOST:PORT, or several with commas between")
        })
    }

    fn dial(&self) -> io::Result<TcpStream> {
        let mut outcome = Err(io::Error::other("its name has no address"));
        for address in self.to_string().to_socket_addrs()? {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_LIMIT));
        }
        outcome
    }
}

impl Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// How we say who we are.
#[derive(Clone)]
pub enum Identity {
    Claimed { user: String },
    Kerberos { login: Login, server_principal: String, levels: Levels },
}

/// What the metastore said to a call.
pub enum ThriftReply {
    /// Empty unless the method returns a struct.
    Returned(Struct),
    /// `place` is the exception's number in the method's declaration, and `None` for one that is not declared.
    Threw { place: Option<i16>, message: String },
}

pub struct Connection {
    socket: BufReader<Socket>,
    session: Option<SaslSession>,
    sequence: i32,
}

impl Connection {
    pub fn open(server: &Server, identity: &Identity) -> Result<Self> {
        let server = server.clone();
        let identity = identity.clone();
        within(CONNECT_LIMIT + HANDSHAKE_LIMIT, "it, DNS or the KDC", move || Self::handshake(&server, &identity))
    }

    fn handshake(server: &Server, identity: &Identity) -> Result<Self> {
        let stream = server.dial()?;
        stream.set_nodelay(true)?;
        #[cfg(target_os = "linux")]
        limit_retransmission(&stream)?;
        let mut socket = Socket { stream, deadline: Instant::now() + HANDSHAKE_LIMIT };
        match identity {
            Identity::Kerberos { login, server_principal, levels } => {
                let principal = kerberos::server_principal(server_principal, &server.host);
                let session = SaslSession::negotiate(&mut socket, login.session(&principal)?, *levels)
                    .with_context(|| format!("cannot authenticate to {principal} as {}", login.principal))?;
                Ok(Self { socket: BufReader::new(socket), session: Some(session), sequence: 0 })
            }
            Identity::Claimed { user } => {
                let mut connection = Self { socket: BufReader::new(socket), session: None, sequence: 0 };
                // The metastore then makes folders in our name. As Hive's own client does, we go on if it declines.
                let no_groups = Value::List(TType::String, vec![]);
                connection.exchange("set_ugi", Struct::of(set_ugi::USER, &**user).with(set_ugi::GROUPS, no_groups))?;
                Ok(connection)
            }
        }
    }

    /// After an error the connection is of no more use, and the call may or may not have been carried out.
    pub fn call(&mut self, method: &str, arguments: Struct, limit: Duration) -> Result<ThriftReply> {
        let began = Instant::now();
        self.socket.get_mut().deadline = began + limit;
        let reply = self.exchange(method, arguments);
        tracing::debug!("{method}: {} ms", began.elapsed().as_millis());
        reply
    }

    fn exchange(&mut self, method: &str, arguments: Struct) -> Result<ThriftReply> {
        self.sequence += 1;
        let call = Message::call(method, self.sequence, arguments).encode()?;
        let Message { header, body } = if let Some(session) = &mut self.session {
            self.socket.get_mut().write_all(&session.seal(&call)?)?;
            Message::decode(&session.open(&mut self.socket)?[..])?
        } else {
            self.socket.get_mut().write_all(&call)?;
            if let [sasl::BAD | sasl::ERROR, ..] = self.socket.fill_buf()? {
                return Err(ErrorKind::Configuration.because(
                    "it needs Kerberos; set HIVE_CONF_DIR to a folder whose hive-site.xml has hive.metastore.sasl.enabled",
                ));
            }
            Message::decode(&mut self.socket)?
        };
        ensure!(header.name == method && header.sequence_number == self.sequence, "it answered another call");
        let threw = |place, exception: &Struct| {
            let message = exception
                .text(idl::exception::MESSAGE)
                .and_then(|text| text.lines().next())
                .unwrap_or("no reason given");
            ThriftReply::Threw { place, message: message.to_owned() }
        };
        if header.message_type == TMessageType::Exception {
            return Ok(threw(None, &body));
        }
        Ok(match body.into_first() {
            Some((idl::RESULT, Value::Struct(result))) => ThriftReply::Returned(result),
            Some((place, Value::Struct(exception))) => threw(Some(place), &exception),
            _ => ThriftReply::Returned(Struct::default()),
        })
    }
}

/// Left alone, the kernel delivers a change when a broken network heals, minutes after its lock has passed to another.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn limit_retransmission(stream: &TcpStream) -> io::Result<()> {
    use std::os::fd::AsRawFd;
    let millis = CONNECT_LIMIT.as_millis() as libc::c_uint;
    let value = (&raw const millis).cast();
    let size = size_of_val(&millis) as libc::socklen_t;
    // SAFETY: the option takes an unsigned int, which outlives the call.
    let status =
        unsafe { libc::setsockopt(stream.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_USER_TIMEOUT, value, size) };
    if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// A deadline for the whole exchange, which a timeout for each read would not be against a server that drips.
struct Socket {
    stream: TcpStream,
    deadline: Instant,
}

impl Socket {
    fn transfer(&mut self, mut transfer: impl FnMut(&mut TcpStream) -> io::Result<usize>) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(io::Error::new(io::ErrorKind::TimedOut, "no answer in time"));
        }
        self.stream.set_read_timeout(Some(left))?;
        self.stream.set_write_timeout(Some(left))?;
        match transfer(&mut self.stream) {
            Ok(0) => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it closed the connection")),
            // The kernel may wake a moment early, so the deadline is looked at again.
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.transfer(transfer),
            outcome => outcome,
        }
    }
}

impl Read for Socket {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.transfer(|stream| stream.read(buffer))
    }
}

impl Write for Socket {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.transfer(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_of_servers_may_leave_out_ports_and_later_schemes() {
        let servers = Server::parse_all("thrift://a:1, thrift://b/,c:3,[::1]").unwrap();
        assert_eq!(servers.iter().map(Server::to_string).collect::<Vec<_>>(), ["a:1", "b:9083", "c:3", "[::1]:9083"]);
    }

    #[test]
    fn anything_else_is_wrong_usage() {
        for uris in
            ["thrift://", "thrift://a:port", "thrift://a,", "thrift://a/db", "thrift://u:p@a", "thrift://a,http://b"]
        {
            assert_eq!(ErrorKind::of(&Server::parse_all(uris).unwrap_err()), Some(ErrorKind::Configuration), "{uris}");
        }
    }
}
