//! A server's `env_file`.

use super::{from_windows, plain, saved_and_read, seeds};
use crate::config::env_file;
use crate::platform::Environment;

pub fn seeds() -> Vec<Vec<u8>> {
    seeds::bytes(seeds::strings_in_tests("src/config/env_file.rs"))
}

pub fn check(input: &[u8]) {
    if let Ok(environment) = read(&String::from_utf8_lossy(input)) {
        for (name, value) in environment {
            assert!(!name.is_empty() && !name.as_encoded_bytes().contains(&b'='), "no process can have {name:?}");
            assert!(!value.as_encoded_bytes().contains(&0), "no process can have the value of {name:?}");
        }
    }

    let text = plain(input);
    let outcome = read(&text);
    assert_eq!(read(&saved_and_read(&from_windows(&text))), outcome);
    match (&outcome, read(&format!("# A comment's \"text\n\n{text}"))) {
        (Err(complaint), Err(later)) => {
            let (line, cause) = line_and_cause(complaint);
            assert!((1..=text.lines().count()).contains(&line));
            assert_eq!(line_and_cause(&later), (line + 2, cause));
        }
        (_, later) => assert_eq!(later, outcome),
    }
    any_value_can_be_quoted(&text.replace('\0', ""));
}

fn read(text: &str) -> Result<Environment, String> {
    let mut environment = Environment::from([("USER".into(), "ada".into())]);
    env_file::apply(text, &mut environment).map(|_| environment)
}

fn line_and_cause(complaint: &str) -> (usize, &str) {
    let (line, cause) = complaint.strip_prefix("line ").unwrap().split_once(' ').unwrap();
    (line.parse().unwrap(), cause)
}

fn any_value_can_be_quoted(value: &str) {
    let single = value.replace('\'', r"'\''");
    let double = value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$");
    let file = format!("A='{single}'\nexport B = \"{double}\" # comment\nC=$A\nD=\"${{B}}\"");
    assert_eq!(env_file::apply(&file, &mut Environment::new()), Ok(vec![value.to_owned(); 4]));
}
