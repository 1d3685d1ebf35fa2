//! Opens data files, gzipped or not, and keeps what they unpack to within bounds.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Take};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::{Error, Result};

/// The highest compression ratio accepted. Real data has about 10, and one repeated row over 100.
const MAX_PACKING: u64 = 100;
/// Less than this is unpacked however tightly it was packed.
const HARMLESS_BYTES: u64 = 32 << 20;

/// A file's bytes, unpacked.
pub type Stream = Box<dyn Read + Send + Sync>;

/// Opens a file, and unpacks it if its first bytes are gzip's.
pub fn open(path: &Path) -> Result<Stream> {
    let open = || {
        // A pipe will not do, since a file is opened twice: for its magic bytes, then to be read.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        unpacked(BufReader::new(File::open(path)?))
    };
    open().map_err(Error::at(path))
}

/// Unpacks `packed` if its first bytes are gzip's.
pub fn unpacked(mut packed: impl BufRead + Send + Sync + 'static) -> io::Result<Stream> {
    if !packed.fill_buf()?.starts_with(&[0x1F, 0x8B]) {
        return Ok(Box::new(packed));
    }
    Ok(Box::new(Gunzip { decoder: MultiGzDecoder::new(packed.take(u64::MAX)), unpacked_bytes: 0 }))
}

/// The first bytes of a file, unpacked, which say what it is.
pub fn magic(path: &Path) -> Result<Vec<u8>> {
    let mut magic = Vec::new();
    open(path)?.take(16).read_to_end(&mut magic).map_err(Error::at(path))?;
    Ok(magic)
}

/// Refuses a decompression bomb.
pub fn check_packing(packed_bytes: u64, unpacked_bytes: u64) -> io::Result<()> {
    if unpacked_bytes > HARMLESS_BYTES.max(packed_bytes.saturating_mul(MAX_PACKING)) {
        return Err(io::Error::other(format!(
            "it unpacks to over {MAX_PACKING} times its size; if it is real data, unpack it first"
        )));
    }
    Ok(())
}

struct Gunzip<R> {
    /// The limit of the `Take` counts down the packed bytes.
    decoder: MultiGzDecoder<Take<R>>,
    unpacked_bytes: u64,
}

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (self.decoder.read(buffer))
            .map_err(|error| io::Error::other(format!("its gzip packing is damaged ({error})")))?;
        self.unpacked_bytes += count as u64;
        check_packing(u64::MAX - self.decoder.get_ref().limit(), self.unpacked_bytes)?;
        Ok(count)
    }
}
