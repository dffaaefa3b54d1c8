//! As much of D-Bus as it takes to call a method whose arguments are strings and numbers.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::net::UnixStream;

use crate::platform::system;

/// All that is read from one connection, which lasts for a few short answers.
const READ_LIMIT: u64 = 256 << 10;
const BUS: &str = "org.freedesktop.DBus";
const NOBODY_THERE: [&str; 2] =
    ["org.freedesktop.DBus.Error.ServiceUnknown", "org.freedesktop.DBus.Error.NameHasNoOwner"];

/// The part of a header that comes before its fields.
const FIXED_HEADER: usize = 16;
const VERSION: u8 = 1;
const METHOD_CALL: u8 = 1;
const NO_AUTO_START: u8 = 2;

/// The codes of a header's fields.
mod field {
    pub const OBJECT: u8 = 1;
    pub const INTERFACE: u8 = 2;
    pub const METHOD: u8 = 3;
    pub const ERROR: u8 = 4;
    pub const ANSWERS: u8 = 5;
    pub const DESTINATION: u8 = 6;
    pub const SENDER: u8 = 7;
    pub const SIGNATURE: u8 = 8;
}

/// A socket's path. That of an abstract socket begins with NUL.
#[derive(Clone, Debug, PartialEq)]
pub struct Address(PathBuf);

impl Address {
    /// The first Unix socket in a list such as `unix:path=/run/bus,guid=1;tcp:port=2`.
    pub fn first_local(addresses: &str) -> Option<Self> {
        let keys = addresses.split(';').filter_map(|address| address.strip_prefix("unix:"));
        keys.flat_map(|keys| keys.split(',')).find_map(|pair| {
            let path = match pair.split_once('=')? {
                ("path", path) => percent_decode_str(path).collect(),
                ("abstract", name) => [0].into_iter().chain(percent_decode_str(name)).collect(),
                _ => return None,
            };
            Some(Self(OsString::from_vec(path).into()))
        })
    }

    pub fn in_runtime_folder(folder: &Path) -> Self {
        Self(folder.join("bus"))
    }
}

#[derive(Default)]
pub struct Call<'a> {
    pub destination: &'a str,
    pub object: &'a str,
    pub interface: &'a str,
    pub method: &'a str,
    pub signature: &'a str,
    pub arguments: Encoder,
    /// The bus may start the destination's program.
    pub may_start: bool,
}

impl Call<'_> {
    fn encode(self, serial: u32) -> Vec<u8> {
        let mut fields = Encoder::default();
        for (code, kind, value) in [
            (field::OBJECT, "o", self.object),
            (field::INTERFACE, "s", self.interface),
            (field::METHOD, "s", self.method),
            (field::DESTINATION, "s", self.destination),
        ] {
            fields.begin_field(code, kind);
            fields.string(value);
        }
        fields.begin_field(field::SIGNATURE, "g");
        fields.signature(self.signature);

        let mut message = Encoder(vec![b'l', METHOD_CALL, if self.may_start { 0 } else { NO_AUTO_START }, VERSION]);
        message.number(self.arguments.0.len() as u32);
        message.number(serial);
        message.number(fields.0.len() as u32);
        message.0.extend(fields.0);
        message.align(8);
        message.0.extend(self.arguments.0);
        message.0
    }
}

#[derive(Default)]
pub struct Message {
    /// The unique name of the connection that sent it.
    pub sender: String,
    answers: Option<u32>,
    error: Option<String>,
    is_big_endian: bool,
    body: Vec<u8>,
}

impl Message {
    pub fn body(&self) -> Decoder<'_> {
        Decoder { bytes: &self.body, at: 0, is_big_endian: self.is_big_endian }
    }

    fn take_fields(&mut self, mut fields: Decoder) -> io::Result<()> {
        while fields.at < fields.bytes.len() {
            fields.align(8);
            let code = fields.take(1)?[0];
            match (code, fields.signature()?) {
                (field::ANSWERS, b"u") => self.answers = Some(fields.number()?),
                (field::ERROR, b"s") => self.error = Some(fields.string()?),
                (field::SENDER, b"s") => self.sender = fields.string()?,
                (_, b"u") => drop(fields.number()?),
                (_, b"s" | b"o") => drop(fields.string()?),
                (_, b"g") => drop(fields.signature()?),
                _ => return Err(malformed()),
            }
        }
        Ok(())
    }
}

pub struct Bus {
    /// Differs each time that the bus is started.
    pub id: String,
    stream: Take<BufReader<UnixStream>>,
    serial: u32,
}

impl Bus {
    pub async fn connect(Address(path): &Address) -> io::Result<Self> {
        let mut stream = UnixStream::connect(path).await?;
        // Anyone can take the name of an abstract socket whose bus has ended.
        if ![system::user_id(), 0].contains(&stream.peer_cred()?.uid()) {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the session bus is another user's"));
        }
        let user = hex::encode(system::user_id().to_string());
        stream.write_all(format!("\0AUTH EXTERNAL {user}\r\n").as_bytes()).await?;
        let mut stream = BufReader::new(stream).take(READ_LIMIT);
        let mut greeting = String::new();
        stream.read_line(&mut greeting).await?;
        let id = greeting.strip_prefix("OK ").ok_or_else(|| io::Error::other("the session bus refused this user"))?;
        stream.get_mut().write_all(b"BEGIN\r\n").await?;

        let mut bus = Self { id: id.trim().to_owned(), stream, serial: 0 };
        let object = "/org/freedesktop/DBus";
        bus.call(Call { destination: BUS, object, interface: BUS, method: "Hello", ..Call::default() }).await?;
        Ok(bus)
    }

    /// The error is `NotFound` if no program has the destination's name.
    pub async fn call(&mut self, call: Call<'_>) -> io::Result<Message> {
        self.serial += 1;
        self.stream.get_mut().write_all(&call.encode(self.serial)).await?;
        loop {
            let message = self.receive().await?;
            match &message.error {
                _ if message.answers != Some(self.serial) => {}
                None => return Ok(message),
                Some(name) if NOBODY_THERE.contains(&name.as_str()) => return Err(ErrorKind::NotFound.into()),
                // Only the name, since the text beside it may quote what was sent.
                Some(name) => return Err(io::Error::other(name.clone())),
            }
        }
    }

    async fn receive(&mut self) -> io::Result<Message> {
        let fixed = self.read(FIXED_HEADER).await?;
        let is_big_endian = fixed[0] == b'B';
        let mut lengths = Decoder { bytes: &fixed, at: 4, is_big_endian };
        let (body_length, _serial, fields_length) = (lengths.number()?, lengths.number()?, lengths.number()? as usize);
        let fields = self.read(fields_length.next_multiple_of(8)).await?;
        let mut message = Message { is_big_endian, body: self.read(body_length as usize).await?, ..Message::default() };
        message.take_fields(Decoder { bytes: &fields[..fields_length], at: 0, is_big_endian })?;
        Ok(message)
    }

    async fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        if length as u64 > self.stream.limit() {
            return Err(malformed());
        }
        let mut bytes = vec![0; length];
        self.stream.read_exact(&mut bytes).await?;
        Ok(bytes)
    }
}

/// Writes values, each at a multiple of its size.
#[derive(Default)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    fn align(&mut self, size: usize) {
        self.0.resize(self.0.len().next_multiple_of(size), 0);
    }

    pub fn number(&mut self, number: u32) {
        self.align(4);
        self.0.extend(number.to_le_bytes());
    }

    /// The bus hangs up on a string that has NUL in it.
    pub fn string(&mut self, string: &str) {
        let string = string.replace('\0', "");
        self.number(string.len() as u32);
        self.0.extend(string.bytes().chain([0]));
    }

    pub fn empty_dictionary(&mut self) {
        self.number(0);
        self.align(8);
    }

    fn signature(&mut self, signature: &str) {
        self.0.push(signature.len() as u8);
        self.0.extend(signature.bytes().chain([0]));
    }

    fn begin_field(&mut self, code: u8, signature: &str) {
        self.align(8);
        self.0.push(code);
        self.signature(signature);
    }
}

pub struct Decoder<'a> {
    bytes: &'a [u8],
    at: usize,
    is_big_endian: bool,
}

impl<'a> Decoder<'a> {
    fn align(&mut self, size: usize) {
        self.at = self.at.next_multiple_of(size);
    }

    fn take(&mut self, length: usize) -> io::Result<&'a [u8]> {
        let taken = self.bytes.get(self.at..).and_then(|rest| rest.get(..length)).ok_or_else(malformed)?;
        self.at += length;
        Ok(taken)
    }

    /// The same for bytes that are followed by NUL.
    fn take_text(&mut self, length: usize) -> io::Result<&'a [u8]> {
        let text = self.take(length)?;
        self.take(1)?;
        Ok(text)
    }

    pub fn number(&mut self) -> io::Result<u32> {
        self.align(4);
        let bytes = self.take(4)?.try_into().map_err(|_| malformed())?;
        Ok(if self.is_big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) })
    }

    fn string(&mut self) -> io::Result<String> {
        let length = self.number()? as usize;
        Ok(String::from_utf8_lossy(self.take_text(length)?).into_owned())
    }

    pub fn strings(&mut self) -> io::Result<Vec<String>> {
        let length = self.number()? as usize;
        let end = self.at.saturating_add(length);
        std::iter::from_fn(|| (self.at < end).then(|| self.string())).collect()
    }

    fn signature(&mut self) -> io::Result<&'a [u8]> {
        let length = self.take(1)?[0];
        self.take_text(length.into())
    }
}

fn malformed() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "the session bus sent a message that cannot be read")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_unix_socket_is_taken_from_a_list_of_addresses() {
        for (addresses, path) in [
            ("unix:path=/run/user/7/bus", Some("/run/user/7/bus")),
            ("unix:guid=1,abstract=/tmp/dbus-a", Some("\0/tmp/dbus-a")),
            ("tcp:host=example.com,port=1;unix:path=/a%20b%2cc,guid=1", Some("/a b,c")),
            ("unixexec:path=/bin/sh", None),
            ("autolaunch:", None),
            ("disabled:", None),
        ] {
            assert_eq!(Address::first_local(addresses), path.map(|path| Address(path.into())), "{addresses}");
        }
    }

    #[test]
    fn a_list_of_strings_is_read_in_either_byte_order_and_never_past_its_end() {
        let read = |bytes: &[u8], is_big_endian| Decoder { bytes, at: 0, is_big_endian }.strings().ok();
        let both = Some(vec!["a".to_owned(), "bc".to_owned()]);
        assert_eq!(read(b"\x0f\0\0\0\x01\0\0\0a\0\0\0\x02\0\0\0bc\0", false), both);
        assert_eq!(read(b"\0\0\0\x0f\0\0\0\x01a\0\0\0\0\0\0\x02bc\0", true), both);
        assert_eq!(read(b"\xff\xff\xff\xff\xff\xff\xff\xffa\0", false), None);
    }
}
