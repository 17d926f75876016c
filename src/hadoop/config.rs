//! Hadoop's and Hive's configuration files, read as Hadoop reads them.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use roxmltree::{Document, Node, ParsingOptions};

use crate::error::ErrorKind;

type Properties = HashMap<String, String>;

/// Hadoop's own limit, which also ends a cycle.
const MAX_SUBSTITUTIONS: usize = 20;
const MAX_INCLUDE_DEPTH: usize = 5;
const DEFAULT_FS: &str = "fs.defaultFS";
/// The name that Hadoop still takes for [`DEFAULT_FS`].
const OLD_DEFAULT_FS: &str = "fs.default.name";

/// `core-site.xml`, `hdfs-site.xml`, `hive-site.xml` and the user's properties; later ones win.
#[derive(Clone, Default)]
pub struct HadoopConfig(HashMap<String, String>);

impl HadoopConfig {
    pub fn load(properties: &Properties) -> Result<Self> {
        let load = || {
            let hadoop = folder("HADOOP_CONF_DIR", "HADOOP_HOME", "etc/hadoop")?;
            let hive = folder("HIVE_CONF_DIR", "HIVE_HOME", "conf")?;
            Self::read(hadoop.as_deref(), hive.as_deref(), properties)
        };
        load().map_err(|error| ErrorKind::Configuration.wrap(error))
    }

    fn read(hadoop: Option<&Path>, hive: Option<&Path>, properties: &Properties) -> Result<Self> {
        let find = |folder: Option<&Path>, name| folder.map(|folder| folder.join(name)).filter(|file| file.exists());
        let hive_site = find(hive, "hive-site.xml").or_else(|| find(hadoop, "hive-site.xml"));
        let mut files = SiteFiles::default();
        for file in [find(hadoop, "core-site.xml"), find(hadoop, "hdfs-site.xml"), hive_site].into_iter().flatten() {
            files.read(&file, 0)?;
        }
        let mut values = files.values;
        for (key, value) in properties {
            values.insert(hadoops_spelling(key, &values), value.clone());
        }
        Ok(Self(values.iter().map(|(key, value)| (key.clone(), expand(value, &values))).collect()))
    }

    pub fn with(mut self, overrides: Properties) -> Self {
        self.0.extend(overrides);
        self
    }

    /// An empty value counts as none.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// Where paths with no scheme are, as a URI.
    pub fn default_file_system(&self) -> Option<String> {
        let name = self.get(DEFAULT_FS).or_else(|| self.get(OLD_DEFAULT_FS))?;
        // Hadoop takes a bare `host:port` for a NameNode.
        Some(if name.contains(":/") { name.to_owned() } else { format!("hdfs://{name}") })
    }

    /// Whether the setting has this value, in any case.
    pub fn is(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    /// The items of a comma-separated value.
    pub fn list(&self, key: &str) -> Vec<&str> {
        self.get(key).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    pub fn number(&self, key: &str) -> Result<Option<u64>> {
        let wrong = |value| ErrorKind::Configuration.because(format!("{key} must be a whole number, not {value:?}"));
        self.get(key).map(|value| value.parse().map_err(|_| wrong(value))).transpose()
    }

    /// A time as Hive writes it: `600s`, `10min`, or a bare number of seconds.
    pub fn duration(&self, key: &str) -> Result<Option<Duration>> {
        let Some(value) = self.get(key) else { return Ok(None) };
        let seconds = value.parse::<u32>().map(|seconds| Duration::from_secs(seconds.into()));
        let wrong = |_| ErrorKind::Configuration.because(format!("{key} must be a time such as 600s, not {value:?}"));
        seconds.or_else(|_| humantime::parse_duration(&value.to_lowercase())).map(Some).map_err(wrong)
    }

    /// All that are set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.keys().filter_map(|key| Some((key.as_str(), self.get(key)?)))
    }
}

/// The key that a property stands for. It may have a name service's name in another case than the files.
fn hadoops_spelling(key: &str, values: &Properties) -> String {
    if values.contains_key(key) {
        return key.to_owned();
    }
    values.keys().find(|known| known.eq_ignore_ascii_case(key)).map_or(key, String::as_str).to_owned()
}

/// A folder that was named but is not there is a mistake: without it, the run would quietly try without Kerberos.
fn folder(variable: &str, home: &str, below_home: &str) -> Result<Option<PathBuf>> {
    let path = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let Some(folder) = path(variable) else { return Ok(path(home).map(|home| home.join(below_home))) };
    fs::read_dir(&folder).with_context(|| format!("{variable} names {}", folder.display()))?;
    Ok(Some(folder))
}

#[derive(Default)]
struct SiteFiles {
    values: HashMap<String, String>,
    /// Marked `<final>`, so that no later file changes them.
    fixed: HashSet<String>,
}

impl SiteFiles {
    fn read(&mut self, file: &Path, depth: usize) -> Result<()> {
        let mut read = || {
            ensure!(depth <= MAX_INCLUDE_DEPTH, "includes are nested over {MAX_INCLUDE_DEPTH} deep");
            // Old files have Latin-1 in their comments.
            let text = String::from_utf8_lossy(&fs::read(file)?).into_owned();
            let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
            self.visit(Document::parse_with_options(&text, options)?.root(), file, depth)
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    fn visit(&mut self, parent: Node, file: &Path, depth: usize) -> Result<()> {
        for node in parent.children() {
            match node.tag_name().name() {
                "configuration" => self.visit(node, file, depth)?,
                "property" => self.set(node),
                "include" => {
                    let href = node.attribute("href").context("an include has no href")?;
                    let included = file.with_file_name("").join(href.strip_prefix("file:").unwrap_or(href));
                    match child(node, "fallback") {
                        _ if included.exists() => self.read(&included, depth + 1)?,
                        Some(fallback) => self.visit(fallback, file, depth)?,
                        None => bail!("it includes {href}, which is not there"),
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn set(&mut self, property: Node) {
        let field = |name| {
            let texts =
                child(property, name).map(|node| node.children().filter(Node::is_text).filter_map(|t| t.text()));
            let text = texts.map(String::from_iter).or_else(|| property.attribute(name).map(str::to_owned));
            text.map(|text| text.trim().to_owned())
        };
        let (Some(name), Some(value)) = (field("name"), field("value")) else { return };
        if !self.fixed.contains(&name) {
            if field("final").is_some_and(|flag| flag == "true") {
                self.fixed.insert(name.clone());
            }
            self.values.insert(name, value);
        }
    }
}

fn child<'a, 'text>(parent: Node<'a, 'text>, name: &str) -> Option<Node<'a, 'text>> {
    parent.children().find(|node| node.tag_name().name() == name)
}

/// Replaces `${other.setting}`, `${env.NAME}` and `${env.NAME:-default}`, innermost first, up to an unknown one.
fn expand(value: &str, values: &HashMap<String, String>) -> String {
    let mut value = value.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(end) = value.find("${").and_then(|first| Some(first + value[first..].find('}')?)) else { break };
        let start = value[..end].rfind("${").expect("one was found before `end`");
        let name = &value[start + 2..end];
        let replacement = match name.strip_prefix("env.") {
            Some(variable) => environment(variable),
            None => values.get(name).cloned(),
        };
        let Some(replacement) = replacement else { break };
        value.replace_range(start..=end, &replacement);
    }
    value
}

/// The value of `NAME` or `NAME:-default`.
fn environment(variable: &str) -> Option<String> {
    let Some((name, default)) = variable.split_once(":-") else { return env::var(variable).ok() };
    Some(env::var(name).ok().filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn property(name: &str, value: &str) -> String {
        format!("<property><name>{name}</name><value>{value}</value></property>")
    }

    /// Reads a Hadoop folder with these files, whose `hive` subfolder is Hive's.
    fn read(files: &[(&str, &str)], properties: &[(&str, &str)]) -> Result<HadoopConfig> {
        let folder = tempfile::tempdir()?;
        fs::create_dir(folder.path().join("hive"))?;
        for (name, body) in files {
            let xml = format!(r#"<configuration xmlns:xi="http://www.w3.org/2001/XInclude">{body}</configuration>"#);
            fs::write(folder.path().join(name), xml)?;
        }
        let properties = properties.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        HadoopConfig::read(Some(folder.path()), Some(&folder.path().join("hive")), &properties)
    }

    #[test]
    fn later_files_win_and_properties_win_over_all() {
        let core = property("a", "core") + &property("b", "core");
        let hive = property("a", "hive") + &property("b", "hive");
        let config = read(&[("core-site.xml", &core), ("hive-site.xml", &hive)], &[("b", "flag")]).unwrap();
        assert_eq!((config.get("a"), config.get("b")), (Some("hive"), Some("flag")));
    }

    #[test]
    fn a_property_counts_in_any_case() {
        let site = property("dfs.ha.namenodes.Lake", "a");
        let config = read(&[("hdfs-site.xml", &site)], &[("dfs.ha.namenodes.lake", "b")]).unwrap();
        assert_eq!(config.get("dfs.ha.namenodes.Lake"), Some("b"));
    }

    #[test]
    fn the_default_file_system_may_have_its_old_name_and_form() {
        let config = read(&[("core-site.xml", &property("fs.default.name", "node:9000"))], &[]).unwrap();
        assert_eq!(config.default_file_system().unwrap(), "hdfs://node:9000");
    }

    #[test]
    fn hives_own_folder_hides_the_hive_site_beside_the_others() {
        let files = [("hive-site.xml", &*property("a", "beside")), ("hive/hive-site.xml", &property("b", "own"))];
        let config = read(&files, &[]).unwrap();
        assert_eq!((config.get("a"), config.get("b")), (None, Some("own")));
    }

    #[test]
    fn a_final_value_outlasts_later_files() {
        let core = r#"<property name="a" value="core" final="true"/>"#;
        let config = read(&[("core-site.xml", core), ("hdfs-site.xml", &property("a", "hdfs"))], &[]).unwrap();
        assert_eq!(config.get("a"), Some("core"));
    }

    #[test]
    fn a_value_may_span_lines_and_hold_comments() {
        let config = read(&[("core-site.xml", &property(" a ", "\n x, <!-- y, -->\n z\n"))], &[]).unwrap();
        assert_eq!(config.list("a"), ["x", "z"]);
    }

    #[test]
    fn includes_and_their_fallbacks_are_followed() {
        let fallback = format!("<xi:fallback>{}</xi:fallback>", property("b", "2"));
        let core = format!(r#"<xi:include href="more.xml"/><xi:include href="none.xml">{fallback}</xi:include>"#);
        let config = read(&[("core-site.xml", &core), ("more.xml", &property("a", "1"))], &[]).unwrap();
        assert_eq!((config.get("a"), config.get("b")), (Some("1"), Some("2")));
    }

    #[test]
    fn a_broken_file_is_named() {
        for body in ["<property>", r#"<xi:include href="core-site.xml"/>"#, r#"<xi:include href="none.xml"/>"#] {
            let error = read(&[("core-site.xml", body)], &[]).err().unwrap();
            assert!(error.to_string().contains("core-site.xml"), "{error:#}");
        }
    }

    #[test]
    fn variables_are_expanded() {
        let values = HashMap::from([("which".into(), "b".into()), ("host.b".into(), "two".into())]);
        assert_eq!(expand("${host.${which}}:${env.DYK_NOT_SET:-80}/${unknown}", &values), "two:80/${unknown}");
    }

    #[test]
    fn expansion_ends_on_any_text() {
        let mut random = fastrand::Rng::with_seed(1);
        let pieces = ["${", "}", "a", "b", "${a}", "${b}", "env.", ":-", "=", "\0", "я", "$"];
        let mut text = || (0..random.usize(..10)).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>();
        for _ in 0..20_000 {
            let values = HashMap::from([("a".into(), text()), ("b".into(), text())]);
            assert!(expand(&text(), &values).len() <= 40 * (MAX_SUBSTITUTIONS + 1));
        }
    }
}
