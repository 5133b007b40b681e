//! A file that one process alone appends frames to.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use crate::Error;
use crate::frame::{self, Kind, MAX_FRAME_BYTES, Seal, Store};

/// A locked file. The system releases the lock however the process ends.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) path: PathBuf,
    file: File,
    /// Where the next frame goes; 0 unless the file is marked as open.
    pub(crate) end: u64,
    /// Why a write failed. Cases may have been lost with it, so no later checkpoint may be written.
    failure: Option<String>,
}

impl Output {
    /// Opens or creates a file and locks it, and leaves what it holds alone.
    pub(crate) fn lock(path: &Path, may_exist: bool) -> Result<Self, Error> {
        let failed = |cause| Error::Create { path: path.to_owned(), cause };
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Err(failed(io::Error::other("a corpus must be a regular file")));
        }
        let opened = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .create_new(!may_exist)
            .open(path);
        let file = opened.map_err(|cause| match cause.kind() {
            io::ErrorKind::AlreadyExists if is_being_written(path) => Error::Locked { path: path.to_owned() },
            io::ErrorKind::AlreadyExists => Error::Exists { path: path.to_owned() },
            _ => failed(cause),
        })?;
        match file.try_lock() {
            // Between the opening and the locking, another writer may have put a new file in its place.
            Ok(()) if is_same_file(file.metadata(), path.metadata()) => {}
            Ok(()) | Err(TryLockError::WouldBlock) => return Err(Error::Locked { path: path.to_owned() }),
            Err(TryLockError::Error(cause)) => {
                return Err(failed(io::Error::other(format!("its file system cannot lock it ({cause})"))));
            }
        }
        Ok(Self { path: path.to_owned(), file, end: 0, failure: None })
    }

    /// A hidden neighbour of the file at `path`, after links are followed.
    pub(crate) fn scratch_path(path: &Path, purpose: &str) -> PathBuf {
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        path.with_file_name(format!(".{}.{purpose}", path.file_name().unwrap_or_default().display()))
    }

    /// Changes the file, unless an earlier change has failed.
    fn change(&mut self, change: impl FnOnce(&File) -> io::Result<()>) -> Result<(), Error> {
        let result =
            self.failure.clone().map_or_else(|| change(&self.file), |cause| Err(io::Error::other(cause)));
        result.map_err(|cause| self.fail(cause))
    }

    /// Refuses all further changes.
    pub(crate) fn fail(&mut self, cause: io::Error) -> Error {
        self.failure = Some(cause.to_string());
        Error::Write { path: self.path.clone(), cause }
    }

    pub(crate) fn store(&self) -> Result<Store, Error> {
        Store::of_file(&self.path, self.file.try_clone())
    }

    /// Gives up the lock, and keeps the file for reading.
    pub(crate) fn into_store(self) -> Result<Store, Error> {
        Store::of_file(&self.path, self.file.unlock().map(|()| self.file))
    }

    /// Whether frames may be appended without [`Output::reopen_at`].
    pub(crate) fn is_open(&self) -> bool {
        self.end > 0
    }

    /// Marks the file as open, and drops all that follows `end`.
    pub(crate) fn reopen_at(&mut self, end: u64) -> Result<(), Error> {
        self.end = end;
        self.write_preamble(None)?;
        self.change(|file| file.set_len(end))
    }

    /// Appends a frame, and returns its offset.
    pub(crate) fn append(&mut self, kind: Kind, payload: &[u8]) -> Result<u64, Error> {
        if payload.len() as u64 > MAX_FRAME_BYTES {
            return Err(self.fail(io::Error::other("a block is beyond the format's limit")));
        }
        let (offset, frame) = (self.end, frame::frame(kind, payload));
        self.change(|file| file.write_all_at(&frame, offset))?;
        self.end += frame.len() as u64;
        Ok(offset)
    }

    pub(crate) fn sync(&mut self) -> Result<(), Error> {
        self.change(File::sync_data)
    }

    /// Marks the file as closed, once all that the mark vouches for is on the disk.
    pub(crate) fn seal(&mut self, index: u64) -> Result<(), Error> {
        self.sync()?;
        let length = std::mem::take(&mut self.end);
        self.write_preamble(Some(Seal { index, length }))?;
        self.sync()
    }

    /// The one write that is not an append. It lies within a sector, and recovery does not need it.
    fn write_preamble(&mut self, seal: Option<Seal>) -> Result<(), Error> {
        self.change(|file| file.write_all_at(&frame::preamble(seal), 0))
    }

    /// Puts this file in the place of `old`, in one step and with its permissions.
    pub(crate) fn replace(&mut self, old: &Self) -> Result<(), Error> {
        let rename = || {
            if !is_same_file(old.file.metadata(), old.path.metadata()) {
                return Err(io::Error::other("it has been moved or replaced"));
            }
            self.file.set_permissions(old.file.metadata()?.permissions())?;
            let target = fs::canonicalize(&old.path)?;
            fs::rename(&self.path, &target)?;
            // Not every file system can do this, and the old file is good too.
            let _ = target.parent().map(|folder| File::open(folder)?.sync_all());
            Ok(())
        };
        rename().map_err(|cause| Error::Write { path: old.path.clone(), cause })?;
        self.path = old.path.clone();
        Ok(())
    }
}

fn is_being_written(path: &Path) -> bool {
    File::open(path).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub(crate) fn is_same_file(a: io::Result<fs::Metadata>, b: io::Result<fs::Metadata>) -> bool {
    matches!((a, b), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A short checkpoint may fit on a disk where the block before it did not.
    #[test]
    fn nothing_is_written_after_a_failure() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut output = Output::lock(file.path(), true).unwrap();
        output.reopen_at(frame::PREAMBLE_BYTES).unwrap();
        output.change(|_| Err(io::ErrorKind::StorageFull.into())).unwrap_err();
        assert!(output.append(Kind::Checkpoint, b"all is well").is_err() && output.seal(0).is_err());
        assert_eq!(fs::read(file.path()).unwrap(), frame::preamble(None));
    }
}
