//! The dynamic loader's part in the static binary, whose glibc cannot load a library safely.
//!
//! `build.rs` routes `dlopen` and its kin here. They answer for the Kerberos that is linked in, so that our bindings and
//! hdfs-native's work unchanged, and refuse every other library.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::null;

use super::gssapi::LIBRARY;

static HANDLE: u8 = 0;
thread_local!(static ERROR: Cell<*const c_char> = const { Cell::new(null()) });

macro_rules! symbols {
    ($($name:ident)*) => {
        fn address(name: &[u8]) -> Option<*const u8> {
            // Only addresses are taken, so the declared type does not matter.
            unsafe extern "C" { $(static $name: u8;)* }
            $(if name == stringify!($name).as_bytes() { return Some(&raw const $name); })*
            None
        }
    };
}

// All that `gssapi` and hadoop-native call. The latter panics on one that is missing, so run the lake suite after
// upgrading it.
symbols! {
    GSS_C_NT_HOSTBASED_SERVICE GSS_KRB5_NT_PRINCIPAL_NAME gss_mech_krb5 gss_acquire_cred gss_acquire_cred_from
    gss_canonicalize_name gss_delete_sec_context gss_display_name gss_display_status gss_import_name
    gss_init_sec_context gss_inquire_context gss_inquire_cred gss_release_buffer gss_release_cred
    gss_release_name gss_unwrap gss_wrap
}

fn answer(found: Option<*const u8>) -> *const u8 {
    found.unwrap_or_else(|| {
        ERROR.set(c"not linked into this program".as_ptr());
        null()
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_dlopen(file: *const c_char, _flags: c_int) -> *const u8 {
    // SAFETY: dlopen's callers pass null or a C string.
    let linked = !file.is_null() && unsafe { CStr::from_ptr(file) }.to_bytes() == LIBRARY.as_bytes();
    answer(linked.then_some(&raw const HANDLE))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_dlsym(handle: *const u8, name: *const c_char) -> *const u8 {
    // SAFETY: dlsym's callers pass a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    answer(address(name).filter(|_| handle == &raw const HANDLE))
}

/// Without an error here, libloading takes a missing symbol for a function at address zero.
#[unsafe(no_mangle)]
extern "C" fn __wrap_dlerror() -> *const c_char {
    ERROR.replace(null())
}

#[unsafe(no_mangle)]
extern "C" fn __wrap_dlclose(_handle: *const u8) -> c_int {
    0
}

/// With `passwd: files systemd` in nsswitch.conf and an unlisted uid, glibc would load libnss_systemd and crash.
pub fn pin_name_services() {
    unsafe extern "C" {
        fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    }
    let built_in = [(c"passwd", c"files"), (c"group", c"files"), (c"services", c"files"), (c"hosts", c"files dns")];
    for (database, services) in built_in {
        // SAFETY: both are C strings.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}
