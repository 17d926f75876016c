//! The name of a table in a catalog.

use std::fmt::{self, Display};
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub struct TableName {
    pub namespace: String,
    pub name: String,
}

/// Like any SQL name, it ignores case.
impl FromStr for TableName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim().to_lowercase();
        let is_name =
            |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        match text.rsplit_once('.') {
            Some((namespace, name)) if text.split('.').all(is_name) => {
                Ok(Self { namespace: namespace.into(), name: name.into() })
            }
            _ => Err("expected DATABASE.TABLE, in letters, digits, _ and -"),
        }
    }
}

impl Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.namespace, self.name)
    }
}
