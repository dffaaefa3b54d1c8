//! A plugin's icon: a square PNG that decodes to its last byte.

use std::io::Cursor;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::{files, ids};

pub const SIZE_LIMIT: u64 = 4 << 20;
const LONGEST_SIDE: u32 = 2048;

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Icon {
    /// The file's SHA-256.
    pub generation: String,
    media_type: &'static str,
    size: usize,
}

impl Icon {
    pub fn load(path: &Path) -> Result<Self> {
        let bytes = files::read(path, SIZE_LIMIT)?;
        let undecodable = "must be a PNG that can be decoded in full";
        let mut reader = png::Decoder::new(Cursor::new(&bytes)).read_info().context(undecodable)?;
        let (width, height) = reader.info().size();
        ensure!(width == height, "must be square, and is {width}×{height}");
        ensure!(width <= LONGEST_SIDE, "must be at most {LONGEST_SIDE}×{LONGEST_SIDE}, and is {width}×{height}");
        while reader.next_row().context(undecodable)?.is_some() {}
        reader.finish().context(undecodable)?;
        Ok(Self { generation: ids::digest(&bytes), media_type: "image/png", size: bytes.len() })
    }
}
