//! Keeps secrets out of output. This program never prints one, but a server or a library may quote one back:
//! whole or cut, and in any encoding in which it was sent.

use std::collections::HashSet;
use std::sync::{LazyLock, RwLock};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use regex::Regex;
use url::{Position, Url, form_urlencoded};

pub const MASK: &str = "***";

/// Masking a shorter secret would garble ordinary words, and so give the secret away.
const SHORTEST: usize = 6;
/// Any part of a secret that has this many bytes is masked, so a secret that was cut is masked too.
const PIECE: usize = 12;

static PIECES: LazyLock<RwLock<HashSet<Vec<u8>>>> = LazyLock::new(RwLock::default);
static URL_PASSWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(://[^\s/:@]*:)[^\s/]+@").expect("the pattern is valid"));

/// From now on, [`mask`] hides this value and its encodings.
pub fn hide(secret: &str) {
    if secret.len() < SHORTEST {
        return;
    }
    let mut pieces = PIECES.write().expect("no panic under the lock");
    for text in encodings(secret) {
        pieces.extend(text.as_bytes().windows(PIECE.min(text.len())).map(<[u8]>::to_vec));
    }
}

/// Hides the value of a property or of a URL's parameter, if its name says that it is a secret.
pub fn hide_if_secret(name: &str, value: &str) {
    const ENDINGS: [&str; 6] = ["secret", "token", "password", "credential", "key", "signature"];
    let name = name.to_lowercase();
    if let Some(header) = name.strip_prefix("header.") {
        hide_header(header, value);
    } else if ENDINGS.iter().any(|ending| name.trim_end_matches('s').ends_with(ending)) {
        hide(value);
    }
}

/// A server may take a secret in a header of any name, so only a few well-known headers are left readable.
pub fn hide_header(name: &str, value: &str) {
    const PUBLIC: [&str; 5] = ["accept", "content-type", "user-agent", "polaris-realm", "x-iceberg-access-delegation"];
    if PUBLIC.iter().any(|public| name.eq_ignore_ascii_case(public)) {
        return;
    }
    hide(value);
    // A server may quote `Bearer TOKEN` without its first word.
    if let Some((_, credential)) = value.split_once(' ') {
        hide(credential.trim());
    }
}

/// Hides the secrets in a URL, and returns the URL as it may be shown.
pub fn hide_in(url: &Url) -> String {
    let decode = |text| percent_decode_str(text).decode_utf8_lossy();
    let user = decode(url.username());
    let password = url.password().unwrap_or_default();
    hide(password);
    hide(&decode(password));
    if url.scheme().starts_with("http") && !(user.is_empty() && password.is_empty()) {
        hide(&BASE64_STANDARD.encode(format!("{user}:{}", decode(password))));
        // Some servers take a token in the place of the user's name.
        if password.is_empty() {
            hide(&user);
        }
    }
    for (name, value) in url.query_pairs() {
        hide_if_secret(&name, &value);
    }
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

/// Replaces every hidden secret, and the password of any URL, with [`MASK`].
pub fn mask(text: String) -> String {
    let pieces = PIECES.read().expect("no panic under the lock");
    let mut is_secret = vec![false; text.len()];
    for length in SHORTEST..=PIECE {
        for start in text.as_bytes().windows(length).positions(|window| pieces.contains(window)) {
            is_secret[start..start + length].fill(true);
        }
    }
    let mut masked = String::with_capacity(text.len());
    for (hidden, characters) in &text.char_indices().chunk_by(|&(index, _)| is_secret[index]) {
        if hidden {
            masked.push_str(MASK);
        } else {
            masked.extend(characters.map(|(_, character)| character));
        }
    }
    URL_PASSWORD.replace_all(&masked, format!("${{1}}{MASK}@")).into_owned()
}

/// The forms that a secret takes in a request, in a server's answer and in a library's log.
fn encodings(secret: &str) -> Vec<String> {
    const URL_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let without_ends = |text: String| text[1..text.len() - 1].to_owned();
    let json = without_ends(serde_json::Value::from(secret).to_string());
    let ascii_json = json.encode_utf16().map(|unit| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    });
    let mut forms = vec![
        secret.to_owned(),
        form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
        utf8_percent_encode(secret, URL_COMPONENT).to_string(),
        html_escape::encode_quoted_attribute(secret).into_owned(),
        without_ends(format!("{secret:?}")),
        without_ends(format!("{:?}", secret.as_bytes())),
        secret.as_bytes().escape_ascii().to_string(),
        ascii_json.collect(),
        json.replace('/', r"\/"),
        json,
    ];
    forms.extend((0..3).map(|offset| base64_inside(secret, offset)));
    forms
}

/// The characters of a longer base64 text that depend on the secret alone, when `offset` bytes come before it.
fn base64_inside(secret: &str, offset: usize) -> String {
    let text = BASE64_STANDARD_NO_PAD.encode(" ".repeat(offset) + secret);
    text[(offset * 8).div_ceil(6)..(offset + secret.len()) * 8 / 6].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_each_encoding() {
        hide("ä+/= \"x<y");
        for quoted in [
            "ä+/= \"x<y",
            "%C3%A4%2B%2F%3D+%22x%3Cy",
            "%C3%A4%2B%2F%3D%20%22x%3Cy",
            r#"ä+/= \"x<y"#,
            r#"ä+\/= \"x<y"#,
            r#"\u00e4+/= \"x<y"#,
            r#"\xc3\xa4+/= \"x<y"#,
            "ä+/= &quot;x&lt;y",
        ] {
            assert_eq!(mask(format!("bad ({quoted}).")), "bad (***).");
        }
    }

    #[test]
    fn a_secret_is_masked_in_base64_after_a_name_of_any_length() {
        hide("in-base64-made-up");
        for name in ["a", "ab", "abc"] {
            let masked = mask(BASE64_STANDARD.encode(format!("{name}:in-base64-made-up")));
            assert!(masked.contains(MASK) && masked.len() <= 12, "{masked}");
        }
    }

    #[test]
    fn a_long_secret_is_masked_wherever_it_was_cut() {
        let mut random = fastrand::Rng::with_seed(1);
        let token: String = (0..800).map(|_| random.alphanumeric()).collect();
        hide(&token);
        for part in [&token[..200], &token[..PIECE], &token[300..340], &token[780..]] {
            assert_eq!(mask(format!("Bearer {part}…")), "Bearer ***…");
        }
    }

    #[test]
    fn a_secret_that_holds_another_is_masked_whole() {
        hide("nested");
        hide("a-nested-one");
        assert_eq!(mask("a-nested-one".into()), MASK);
    }

    #[test]
    fn a_url_is_shown_without_its_secrets() {
        let url = Url::parse("https://someone:pw@example.org/v1?apikey=k3y-in-query&sslmode=require").unwrap();
        assert_eq!(hide_in(&url), "https://example.org/v1");
        assert_eq!(mask("Basic c29tZW9uZTpwdw==, k3y-in-query, require".into()), "Basic ***, ***, require");
    }

    #[test]
    fn a_password_in_a_url_is_masked_even_if_nobody_hid_it() {
        assert_eq!(mask("via socks5://me:p@w@proxy:1080/a@b".into()), "via socks5://me:***@proxy:1080/a@b");
    }

    #[test]
    fn a_setting_that_only_speaks_of_secrets_stays_readable() {
        hide_if_secret("hadoop.security.credential.provider.path", "jceks://file/keys");
        hide_if_secret("header.Polaris-Realm", "the-realm");
        assert_eq!(mask("jceks://file/keys the-realm".into()), "jceks://file/keys the-realm");
    }
}
