//! Lands the Parsoid HTML of Wikipedias' Did You Know archives in an Iceberg table.
//!
//! Data flows one way: [`wikis`] are listed and fetched by [`mediawiki`], the rules in [`archive`] make rows of the
//! pages, [`table`] writes those, and [`lake`] commits them. Only [`commands`] joins these.

mod archive;
mod commands;
mod error;
mod hadoop;
mod http;
mod lake;
mod mediawiki;
mod memory;
mod secrets;
mod table;
mod table_name;
mod telemetry;
mod title;
mod wikis;

fn main() -> ! {
    // These change the whole process, so they come before any thread starts.
    hadoop::pin_name_services();
    memory::tune_allocator();
    commands::environment::clean();
    http::install_cryptography();
    commands::process::run()
}
