//! How Iceberg's metadata names a file.

/// A location in Iceberg's metadata. It looks like a URL, but its path is taken literally.
#[derive(Debug, PartialEq)]
pub struct Location<'a> {
    /// Empty for a bare path, which is on Hadoop's default file system.
    pub scheme: &'a str,
    pub authority: &'a str,
    pub path: &'a str,
}

impl<'a> Location<'a> {
    /// Reads `scheme://authority/path`, Hadoop's `scheme:/path`, and a bare path.
    pub fn of(location: &'a str) -> Self {
        let Some((scheme, rest)) = location.split_once(':').filter(|(scheme, _)| !scheme.contains('/')) else {
            return Self { scheme: "", authority: "", path: location };
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        Self { scheme, authority, path }
    }

    pub fn is_local(&self) -> bool {
        self.scheme.eq_ignore_ascii_case("file")
    }

    /// The file system or bucket, as `scheme://authority`. Empty for a bare path.
    pub(super) fn root(&self) -> String {
        match self.scheme {
            "" => String::new(),
            scheme => format!("{}://{}", scheme.to_lowercase(), self.authority),
        }
    }
}

/// Takes out `.`, `..` and repeated slashes, as Hadoop's `Path` does.
pub(super) fn normalize(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    format!("/{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_location_has_the_same_path() {
        for location in ["/a b/c%3A:d", "file:/a b/c%3A:d", "file:///a b/c%3A:d", "hdfs://name-node:8020/a b/c%3A:d"] {
            assert_eq!(Location::of(location).path, "/a b/c%3A:d");
        }
    }

    #[test]
    fn dots_and_slashes_do_not_make_another_file() {
        for path in ["/a/b", "//a/./b/", "/a/c/../b", "/../a/b"] {
            assert_eq!(normalize(path), "/a/b");
        }
    }
}
