//! The flags of the commands that send requests to the wikis.

use std::env;

use anyhow::Result;
use clap::Args;

use super::flags::{given, number};
use crate::error::ErrorKind;
use crate::http;
use crate::mediawiki::{self, Client};

#[derive(Args)]
#[command(next_help_heading = "Requests")]
pub struct Requests {
    /// How Wikimedia can reach you; it goes in the User-Agent (required). A bearer token goes in DYK_ACCESS_TOKEN
    #[arg(long, env = "DYK_CONTACT", value_name = "EMAIL_OR_URL")]
    contact: Option<String>,
    /// Send every request here, with the wiki's Host header [default: https://<host>]
    #[arg(long, env = "DYK_ENDPOINT", value_name = "URL")]
    endpoint: Option<String>,
    /// Requests a second, for the whole process; fractions work
    #[arg(long, env = "DYK_RATE", value_name = "N", default_value = "3", value_parser = |text: &str| number(text, 0.001..=f64::INFINITY))]
    pub rate: f64,
    /// Requests in flight, of which at most one on the Action API
    #[arg(long, env = "DYK_CONCURRENCY", value_name = "N", default_value = "3", value_parser = clap::value_parser!(u16).range(1..=256))]
    concurrency: u16,
}

impl Requests {
    pub fn client(&self) -> Result<Client> {
        let is_reachable = |contact: &&str| contact.contains('@') || contact.contains("://");
        let contact = given(&self.contact).filter(is_reachable).ok_or_else(|| {
            ErrorKind::Configuration.because("--contact (or DYK_CONTACT) must give your e-mail address or a URL: Wikimedia requires one in the User-Agent")
        })?;
        Client::new(mediawiki::Settings {
            contact: contact.into(),
            endpoint: given(&self.endpoint).map(|url| http::address("--endpoint", url)).transpose()?,
            rate: self.rate,
            concurrency: self.concurrency.into(),
            token: given(&env::var("DYK_ACCESS_TOKEN").ok()).map(str::to_owned),
        })
    }
}
