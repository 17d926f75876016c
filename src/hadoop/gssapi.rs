//! The few calls of MIT's GSSAPI library (RFC 2744) that a client needs, made safe.
//!
//! The library is loaded on first use, so building needs no Kerberos headers, and only Kerberos users need it installed.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::slice;
use std::sync::LazyLock;

/// The library's file name.
pub const LIBRARY: &str = "libgssapi_krb5.so.2";

const CONTINUE_NEEDED: u32 = 1;
const ERROR_BITS: u32 = 0xffff_0000;
const INITIATE: c_int = 1;
/// The two kinds of status that the library can put in words.
const MAJOR_STATUS: c_int = 1;
const MINOR_STATUS: c_int = 2;
/// Mutual authentication, replay and sequence detection, confidentiality and integrity; no delegation.
const FLAGS: u32 = 2 | 4 | 8 | 16 | 32;
/// 1.2.840.113554.1.2.2, Kerberos 5.
const MECHANISM: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02";
/// 1.2.840.113554.1.2.2.1, a principal taken as it is written, with no look-up in DNS.
const PRINCIPAL_NAME: &[u8] = b"\x2a\x86\x48\x86\xf7\x12\x01\x02\x02\x01";

type Handle = *mut c_void;
/// For an optional argument that is left out.
const UNWANTED: Handle = null_mut();

#[repr(C)]
struct Buffer(usize, *const u8);
#[repr(C)]
struct Oid(u32, *const u8);
#[repr(C)]
struct OidSet(usize, *const Oid);
#[repr(C)]
struct Pair(*const c_char, *const c_char);
#[repr(C)]
struct Pairs(u32, *const Pair);

macro_rules! functions {
    ($($name:ident($($argument:ty),*);)*) => {
        /// Each takes the place for its minor status first, and returns its major status.
        struct Api { $($name: unsafe extern "C" fn(&mut u32, $($argument),*) -> u32,)* }

        fn load() -> std::result::Result<Api, libloading::Error> {
            // SAFETY: the types are those of gssapi.h and gssapi_ext.h, and the library is never unloaded.
            unsafe {
                let library = Box::leak(Box::new(libloading::Library::new(LIBRARY)?));
                Ok(Api { $($name: *library.get(stringify!($name))?,)* })
            }
        }
    };
}

functions! {
    gss_import_name(&Buffer, &Oid, &mut Handle);
    gss_display_name(Handle, &mut Buffer, Handle);
    gss_acquire_cred_from(Handle, u32, &OidSet, c_int, Option<&Pairs>, &mut Handle, Handle, Handle);
    gss_inquire_cred(Handle, &mut Handle, &mut u32, Handle, Handle);
    gss_init_sec_context(Handle, &mut Handle, Handle, &Oid, u32, u32, Handle, &Buffer, Handle, &mut Buffer, Handle, Handle);
    gss_wrap(Handle, c_int, u32, &Buffer, &mut c_int, &mut Buffer);
    gss_unwrap(Handle, &Buffer, &mut Buffer, &mut c_int, Handle);
    gss_display_status(u32, c_int, &Oid, &mut u32, &mut Buffer);
    gss_release_buffer(&mut Buffer);
    gss_release_name(&mut Handle);
    gss_release_cred(&mut Handle);
    gss_delete_sec_context(&mut Handle, Handle);
}

fn api() -> Result<&'static Api> {
    static API: LazyLock<Option<Api>> = LazyLock::new(|| load().ok());
    API.as_ref().ok_or_else(|| Error::ours(format!("cannot load {LIBRARY}; install it, or use the static binary")))
}

/// Calls a function of the library, and gives its major status unless that is an error.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        api().and_then(|api| {
            let mut minor = 0;
            // SAFETY: handles come from the library and are released only when dropped. Borrowed memory outlives the call.
            let major = unsafe { (api.$name)(&mut minor, $($argument),*) };
            if major & ERROR_BITS == 0 { Ok(major) } else { Err(Error::of(api, major, minor)) }
        })
    };
}

type Result<T> = std::result::Result<T, Error>;

/// A failure, in the library's words.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Kerberos' own error code, or 0.
    pub minor: u32,
    pub message: String,
}

impl Error {
    fn ours(message: impl Into<String>) -> Self {
        Self { minor: 0, message: message.into() }
    }

    fn of(api: &Api, major: u32, minor: u32) -> Self {
        let words = |status, kind| {
            let mut text = Output::new();
            // SAFETY: all the arguments are live locals.
            unsafe { (api.gss_display_status)(&mut 0, status, kind, &Oid::of(MECHANISM), &mut 0, &mut text.0) };
            String::from_utf8_lossy(text.bytes()).into_owned()
        };
        // The minor status says more, unless it is the library's placeholder for none.
        let detail =
            Some(words(minor, MINOR_STATUS)).filter(|detail| minor != 0 && !["", "Success"].contains(&&**detail));
        Self { minor, message: detail.unwrap_or_else(|| words(major, MAJOR_STATUS)) }
    }
}

impl Buffer {
    fn of(bytes: &[u8]) -> Self {
        Self(bytes.len(), bytes.as_ptr())
    }
}

impl Oid {
    fn of(bytes: &'static [u8]) -> Self {
        Self(bytes.len() as u32, bytes.as_ptr())
    }
}

/// A buffer that the library fills.
struct Output(Buffer);

impl Output {
    fn new() -> Self {
        Self(Buffer(0, null()))
    }

    fn bytes(&self) -> &[u8] {
        let Buffer(length, start) = self.0;
        // SAFETY: the library allocated that many bytes there, and they live until `self` is dropped.
        if start.is_null() { &[] } else { unsafe { slice::from_raw_parts(start, length) } }
    }
}

struct Name(Handle);

impl Name {
    fn parse(principal: &str) -> Result<Self> {
        let mut name = Self(null_mut());
        call!(gss_import_name(&Buffer::of(principal.as_bytes()), &Oid::of(PRINCIPAL_NAME), &mut name.0))?;
        Ok(name)
    }
}

/// A client's ticket-granting ticket.
pub struct Credential(Handle);

impl Credential {
    /// From the default cache, unless `store` names a `ccache` or a `client_keytab`.
    pub fn acquire(principal: Option<&str>, store: &[(&str, &str)]) -> Result<Self> {
        let name = principal.map_or(Ok(Name(null_mut())), Name::parse)?;
        let text = |text: &str| CString::new(text).map_err(|error| Error::ours(error.to_string()));
        let texts = store.iter().map(|(key, value)| Ok((text(key)?, text(value)?))).collect::<Result<Vec<_>>>()?;
        let pairs: Vec<_> = texts.iter().map(|(key, value)| Pair(key.as_ptr(), value.as_ptr())).collect();
        let store = (!pairs.is_empty()).then_some(Pairs(pairs.len() as u32, pairs.as_ptr()));
        let mechanism = Oid::of(MECHANISM);
        let mechanisms = OidSet(1, &mechanism);
        let mut credential = Self(null_mut());
        let store = store.as_ref();
        call!(gss_acquire_cred_from(name.0, 0, &mechanisms, INITIATE, store, &mut credential.0, UNWANTED, UNWANTED))?;
        Ok(credential)
    }

    /// Whose it is, and for how many more seconds it is valid. With a keytab, this logs in.
    pub fn inquire(&self) -> Result<(String, u32)> {
        let mut name = Name(null_mut());
        let mut seconds = 0;
        let mut text = Output::new();
        call!(gss_inquire_cred(self.0, &mut name.0, &mut seconds, UNWANTED, UNWANTED))?;
        call!(gss_display_name(name.0, &mut text.0, UNWANTED))?;
        Ok((String::from_utf8_lossy(text.bytes()).into_owned(), seconds))
    }
}

/// A session with one server.
pub struct Context {
    handle: Handle,
    credential: Credential,
    server: Name,
}

// SAFETY: the library lets any thread use a handle, one at a time, which `&mut self` ensures.
unsafe impl Send for Context {}

impl Context {
    pub fn new(credential: Credential, server: &str) -> Result<Self> {
        Ok(Self { handle: null_mut(), credential, server: Name::parse(server)? })
    }

    /// Takes the server's token (empty at first). Gives ours, and whether the server has now proved who it is.
    pub fn step(&mut self, token: &[u8]) -> Result<(Vec<u8>, bool)> {
        let token = Buffer::of(token);
        let mut reply = Output::new();
        let major = call!(gss_init_sec_context(
            self.credential.0,
            &mut self.handle,
            self.server.0,
            &Oid::of(MECHANISM),
            FLAGS,
            0,
            UNWANTED,
            &token,
            UNWANTED,
            &mut reply.0,
            UNWANTED,
            UNWANTED
        ))?;
        Ok((reply.bytes().to_vec(), major & CONTINUE_NEEDED == 0))
    }

    /// Signs a message, and encrypts it if `secret`.
    pub fn wrap(&mut self, message: &[u8], secret: bool) -> Result<Vec<u8>> {
        let mut wrapped = Output::new();
        let mut encrypted = 0;
        call!(gss_wrap(self.handle, secret.into(), 0, &Buffer::of(message), &mut encrypted, &mut wrapped.0))?;
        if secret && encrypted == 0 {
            return Err(Error::ours("the session cannot encrypt"));
        }
        Ok(wrapped.bytes().to_vec())
    }

    /// Checks a message's signature and place in the sequence, and that it came encrypted if `secret`.
    pub fn unwrap(&mut self, wrapped: &[u8], secret: bool) -> Result<Vec<u8>> {
        let mut message = Output::new();
        let mut encrypted = 0;
        let remarks = call!(gss_unwrap(self.handle, &Buffer::of(wrapped), &mut message.0, &mut encrypted, UNWANTED))?;
        if remarks != 0 {
            return Err(Error::ours("a message came twice or out of order"));
        }
        if secret && encrypted == 0 {
            return Err(Error::ours("a message came unencrypted"));
        }
        Ok(message.bytes().to_vec())
    }
}

// Releasing a null handle is an error that does no harm.

impl Drop for Output {
    fn drop(&mut self) {
        let _ = call!(gss_release_buffer(&mut self.0));
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        let _ = call!(gss_release_name(&mut self.0));
    }
}

impl Drop for Credential {
    fn drop(&mut self) {
        let _ = call!(gss_release_cred(&mut self.0));
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let _ = call!(gss_delete_sec_context(&mut self.handle, null_mut()));
    }
}
