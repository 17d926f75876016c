//! With `KRB5_STATIC_DIR` set, links MIT Kerberos into the program; otherwise the system's is loaded when needed.

use std::env;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-env-changed=KRB5_STATIC_DIR");
    println!("cargo::rustc-check-cfg=cfg(static_kerberos)");
    let Ok(folder) = env::var("KRB5_STATIC_DIR") else {
        if env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static")) {
            println!("cargo::error=a static program cannot load Kerberos; build it with `make binary`");
        }
        return;
    };
    println!("cargo::rerun-if-changed={folder}/lib");
    if !takes_locks(&folder) {
        println!("cargo::error=this Kerberos takes no locks; see krb5_cv_pragma_weak_ref in build/static-kerberos");
    }
    println!("cargo::rustc-cfg=static_kerberos");
    println!("cargo::rustc-link-search=native={folder}/lib");
    for library in ["gssapi_krb5", "krb5", "k5crypto", "com_err", "krb5support"] {
        println!("cargo::rustc-link-lib=static={library}");
    }
    println!("cargo::rustc-link-lib=resolv");
    // These go to src/hadoop/linked.rs.
    println!("cargo::rustc-link-arg-bins=-Wl,--wrap=dlopen,--wrap=dlsym,--wrap=dlerror,--wrap=dlclose");
}

/// Built with only weak references to threads, it corrupts the heap, too rarely for a test to be sure of seeing it.
fn takes_locks(folder: &str) -> bool {
    let symbols = Command::new("nm").arg(format!("{folder}/lib/libkrb5support.a")).output().expect("nm comes with gcc");
    String::from_utf8_lossy(&symbols.stdout).contains(" U pthread_mutex_lock")
}
