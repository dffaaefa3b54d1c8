//! A notification as a script for `osascript -l JavaScript`.

/// Both texts are shown as they are.
pub fn script(title: &str, text: &str) -> String {
    format!(
        "const app = Application.currentApplication();\napp.includeStandardAdditions = true;\n\
         app.displayNotification({}, {{ withTitle: {} }});\n",
        literal(text),
        literal(title)
    )
}

/// Only letters, digits and spaces stand for themselves, so it means the same in any encoding.
fn literal(text: &str) -> String {
    let written = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || byte == b' ' => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(written).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_stays_text() {
        let text = "\"); app.doShellScript(\"x\\\n\u{2028}é🙂";
        assert_eq!(serde_json::from_str::<String>(&literal(text)).unwrap(), text);
        assert!(script("A b", "c.").ends_with("app.displayNotification(\"c\\u002e\", { withTitle: \"A b\" });\n"));
    }
}
