//! What the sysctl `KERN_PROCARGS2` says of a process.
//!
//! It has the number of arguments, the path that was run, NUL up to the next multiple of 8, and then the arguments and
//! the environment with NUL after each. An empty string ends the environment, and the kernel's own strings follow.

#[derive(Debug, PartialEq)]
pub struct Arguments<'a> {
    pub file: &'a [u8],
    pub command_line: &'a [u8],
    /// Empty for a program of the system's own, such as `/bin/sh`.
    pub environment: &'a [u8],
}

impl<'a> Arguments<'a> {
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        let (count, rest) = bytes.split_first_chunk()?;
        let count = usize::try_from(i32::from_ne_bytes(*count)).ok()?;
        let (file, rest) = rest.split_at(memchr::memchr(0, rest)?);
        let rest = skip_nuls(rest);
        let length = rest.split_inclusive(|&byte| byte == 0).take(count).map(<[u8]>::len).sum();
        let (command_line, rest) = rest.split_at(length);
        // A program that sets its title, as Node does, fills the rest of its arguments with NUL.
        let rest = skip_nuls(rest);
        let length = memchr::memmem::find(rest, b"\0\0").map_or(rest.len(), |end| end + 1);
        Some(Self { file, command_line, environment: &rest[..length] })
    }
}

fn skip_nuls(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(count: i32, strings: &str) -> Vec<u8> {
        [&count.to_ne_bytes(), strings.as_bytes()].concat()
    }

    #[test]
    fn the_arguments_are_told_from_the_environment_by_their_count() {
        for (count, strings, command_line, environment) in [
            (2, "/bin/x\0\0x\0A=1\0B=2\0C=3\0\0\0ptr_munge=\0", "x\0A=1\0", "B=2\0C=3\0"),
            (3, "/bin/x\0\0x\0\0last\0B=2\0", "x\0\0last\0", "B=2\0"),
            (2, "/bin/x\0\0title\0\0\0\0\0\0B=2\0", "title\0\0", "B=2\0"),
            (2, "/bin/x\0\0x\0hidden\0", "x\0hidden\0", ""),
            (9, "/bin/x\0\0x\0cut sho", "x\0cut sho", ""),
        ] {
            let expected = Arguments {
                file: b"/bin/x",
                command_line: command_line.as_bytes(),
                environment: environment.as_bytes(),
            };
            assert_eq!(Arguments::parse(&answer(count, strings)), Some(expected), "{strings:?}");
        }
        for bytes in [vec![1, 0], answer(-1, "/bin/x\0"), answer(1, "/bin/x")] {
            assert_eq!(Arguments::parse(&bytes), None);
        }
    }
}
