//! Appending to the record, and keeping it within its age and its size.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::time::UNIX_EPOCH;

use super::{COMPLETE_FROM, Folder, Shelf, encoding};
use crate::config::calls::CallSettings;
use crate::domain::calls::CallId;
use crate::util::files;
use crate::util::time::{self, DAY, Millis};

/// A segment is this part of the whole record, and so is what goes when room is made.
const SEGMENTS: u64 = 64;
/// What the smallest file takes of a disk. Counting it so bounds the number of files too.
const BLOCK: u64 = 4096;

pub struct Writer {
    folder: Folder,
    /// For each shelf. No segment is added to by a later daemon, or after a failure, since its end may be torn.
    open: [Option<Segment>; 2],
}

struct Segment {
    id: CallId,
    bytes: u64,
    began: Millis,
}

impl Writer {
    pub fn new(folder: Folder) -> Self {
        Self { folder, open: [None, None] }
    }

    /// `calls` are encoded, and their ids are below `next_id`. After an error they are those that were not written.
    pub fn append(
        &mut self,
        shelf: Shelf,
        calls: &mut &[u8],
        next_id: CallId,
        limits: &CallSettings,
    ) -> io::Result<()> {
        while !calls.is_empty() {
            let first = encoding::first_length(calls);
            let size = first.max(limits.max_bytes / SEGMENTS);
            // A segment goes when its newest call is too old, so it must not span much time.
            let has_room = |open: &Segment| open.bytes + first <= size && time::now() < open.began + DAY;
            let (mut segment, mut file) = match self.open[shelf as usize].take().filter(has_room) {
                Some(open) => match files::optional(File::options().append(true).open(self.path(shelf, open.id)))? {
                    Some(file) => (open, file),
                    None => continue,
                },
                None => self.begin(shelf, next_id, size, limits)?,
            };
            let (now, later) = calls.split_at(encoding::fitting(calls, size - segment.bytes));
            file.write_all(now)?;
            segment.bytes += now.len() as u64;
            self.open[shelf as usize] = Some(segment);
            *calls = later;
        }
        Ok(())
    }

    /// Deletes what the limits no longer allow. Says when the next segment will be too old.
    pub fn prune(&mut self, next_id: CallId, limits: &CallSettings) -> io::Result<Option<Millis>> {
        let mut expiries = Vec::new();
        for shelf in Shelf::ALL {
            // The open segment has yet to grow.
            let open = self.open[shelf as usize].as_ref();
            let reserved = open.map_or(0, |open| (limits.max_bytes / SEGMENTS).saturating_sub(open.bytes.max(BLOCK)));
            expiries.extend(self.make_room(shelf, reserved, next_id, limits)?);
        }
        Ok(expiries.into_iter().min())
    }

    /// Writes again, without them, the segments that have calls of these sessions.
    pub fn forget(&mut self, sessions: &[String]) -> io::Result<()> {
        for shelf in Shelf::ALL {
            for id in self.folder.ids(shelf.name())? {
                let path = self.path(shelf, id);
                let Some(file) = files::optional(File::open(&path))? else { continue };
                let modified = file.metadata()?.modified()?;
                let mut others = Vec::new();
                let mut has_theirs = false;
                encoding::read(io::BufReader::new(file), |call| {
                    if sessions.iter().any(|session| session == call.session) {
                        has_theirs = true;
                    } else {
                        encoding::append(call, &mut others);
                    }
                })?;
                if has_theirs {
                    files::replace(&path, &others)?;
                    // Its age is counted from this.
                    File::open(&path)?.set_modified(modified)?;
                }
            }
        }
        Ok(())
    }

    fn path(&self, shelf: Shelf, id: CallId) -> std::path::PathBuf {
        self.folder.file(shelf.name(), id)
    }

    fn begin(&self, shelf: Shelf, next_id: CallId, size: u64, limits: &CallSettings) -> io::Result<(Segment, File)> {
        files::create_folder(&self.folder.0)?;
        let id = self.folder.ids(shelf.name())?.pop().map_or(next_id, |last| next_id.max(last.saturating_add(1)));
        self.make_room(shelf, size, id, limits)?;
        let file = File::options().append(true).create_new(true).mode(0o600).open(self.path(shelf, id))?;
        Ok((Segment { id, bytes: 0, began: time::now() }, file))
    }

    /// Keeps the newest segments that leave `reserved` bytes free. Says when the first of them will be too old.
    fn make_room(
        &self,
        shelf: Shelf,
        reserved: u64,
        next_id: CallId,
        limits: &CallSettings,
    ) -> io::Result<Option<Millis>> {
        let mut used = reserved;
        let mut successor = next_id;
        let mut first_expiry = None;
        for id in self.folder.ids(shelf.name())?.into_iter().rev() {
            let path = self.path(shelf, id);
            let Some(about) = files::optional(fs::metadata(&path))? else { continue };
            let expiry = about.modified()?.duration_since(UNIX_EPOCH).map_or(0, time::millis) + limits.max_age;
            used += about.len().max(BLOCK);
            if expiry <= time::now() {
                files::optional(fs::remove_file(path))?;
            } else if used > shelf.share_of(limits.max_bytes) {
                // Only after the room has been made, or a full disk would stay full.
                files::optional(fs::remove_file(path))?;
                self.mark_complete_from(successor)?;
            } else {
                first_expiry = Some(expiry);
            }
            successor = id;
        }
        Ok(first_expiry)
    }

    fn mark_complete_from(&self, id: CallId) -> io::Result<()> {
        let mark = self.folder.file(COMPLETE_FROM, id);
        match self.folder.complete_from()? {
            0 => File::options().append(true).create(true).mode(0o600).open(mark).map(drop),
            earlier if earlier < id => fs::rename(self.folder.file(COMPLETE_FROM, earlier), mark),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::calls::Entry;

    fn write(writer: &mut Writer, shelf: Shelf, ids: std::ops::Range<CallId>, limits: &CallSettings) {
        let mut bytes = Vec::new();
        for id in ids.clone() {
            encoding::append(&Entry { id, error: "x".repeat(1000).into(), ..Entry::default() }, &mut bytes);
        }
        writer.append(shelf, &mut &bytes[..], ids.end, limits).unwrap();
    }

    fn kept(folder: &Folder, shelf: Shelf) -> Vec<CallId> {
        let mut ids = Vec::new();
        let note = |call: &Entry| {
            ids.push(call.id);
            0
        };
        folder.scan(shelf, note).unwrap();
        ids.sort_unstable();
        ids
    }

    #[test]
    fn a_flood_stays_within_the_size_and_spares_the_failures() {
        let home = tempfile::tempdir().unwrap();
        let folder = Folder(home.path().join("calls"));
        let limits = CallSettings { max_bytes: 4 << 20, ..CallSettings::default() };
        let mut writer = Writer::new(folder.clone());
        write(&mut writer, Shelf::Failed, 1..3, &limits);
        for batch in 1..100 {
            write(&mut writer, Shelf::Good, batch * 100..batch * 100 + 100, &limits);
        }

        let bytes: u64 = files::entries(&folder.0).unwrap().iter().map(|file| file.metadata().unwrap().len()).sum();
        let good = kept(&folder, Shelf::Good);
        assert!((2 << 20..3 << 20).contains(&bytes), "{bytes}");
        assert_eq!(kept(&folder, Shelf::Failed), [1, 2]);
        assert_eq!(good, Vec::from_iter(good[0]..10_000));
        assert!((good[0]..good[0] + 200).contains(&folder.complete_from().unwrap()));
    }
}
