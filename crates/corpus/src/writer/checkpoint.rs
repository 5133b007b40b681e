//! Checkpoints, closing, and the rewriting that sorts a file and drops its old checkpoints.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{BLOCK_BYTES, STRAY_BYTES, Writer};
use crate::cursor::Union;
use crate::frame::Kind;
use crate::index::{Checkpoint, encode_index};
use crate::output::Output;
use crate::{Cases, Coverage, Error, Part, Reader, Summary};

/// About how many cases can be rewritten in half a second. At the end, a file with no more is rewritten for
/// the sake of its size; in a larger one, old checkpoints are a small part.
const QUICK_CASES: u64 = 1 << 24;
/// With a checkpoint a second, a long search tidies its file no more than once an hour.
const CHECKPOINTS_BEFORE_TIDYING: u64 = 3600;
/// Fewer strays than this are not worth sorting before the end.
const FEW_STRAYS: u64 = 1 << 18;

impl Writer {
    /// Makes the cases and notes so far, and `coverage`, survive a crash. `stop` cuts short the rewriting that
    /// this sometimes does.
    pub fn checkpoint(&mut self, coverage: Coverage, stop: &AtomicBool) -> Result<(), Error> {
        self.set_coverage(coverage)?;
        self.append_checkpoint()?;
        self.output.sync()?;
        // Sorting finds the last input that is kept, after which most strays are dropped at once.
        let overflows = self.header.keep.is_some_and(|keep| self.strays_written > keep.max(FEW_STRAYS));
        if overflows || self.stray_bytes >= STRAY_BYTES {
            self.rewrite(stop)
        } else if self.checkpoints.is_multiple_of(CHECKPOINTS_BEFORE_TIDYING)
            // Half a second for every 32 checkpoints is under 2% of the search.
            && self.ascended / QUICK_CASES <= self.checkpoints / 32
        {
            self.tidy(stop)
        } else {
            Ok(())
        }
    }

    /// Forgets the cases since the last checkpoint.
    pub fn roll_back(&mut self) -> Result<(), Error> {
        self.blocks.retain(|entry| entry.offset < self.safe_end);
        self.open.take();
        self.strays.truncate(0);
        self.recount();
        self.output.reopen_at(self.safe_end)
    }

    /// Closes the corpus in the state `coverage`, finished or not, and opens it for reading.
    pub fn close(mut self, coverage: Coverage, stop: &AtomicBool) -> Result<Reader, Error> {
        self.set_coverage(coverage)?;
        self.seal()?;
        if self.is_finished()
            && (self.strays_written > 0 || self.checkpoints > 1 && self.ascended <= QUICK_CASES)
        {
            self.tidy(stop)?;
        }
        Reader::of_store(self.output.into_store()?)
    }

    /// Closes the corpus of a search that has run to its end in one piece.
    pub fn finish(self, summary: Summary) -> Result<Reader, Error> {
        self.close(Part { finished: true, summary, ..Part::default() }.into(), &AtomicBool::new(false))
    }

    fn set_coverage(&mut self, coverage: Coverage) -> Result<(), Error> {
        if !coverage.fits(&self.header) {
            return Err(Error::Invalid("the summary does not have the types of the corpus".into()));
        }
        self.coverage = coverage;
        Ok(())
    }

    fn is_finished(&self) -> bool {
        let parts = self.coverage.parts();
        !parts.is_empty() && parts.iter().all(|part| part.finished)
    }

    /// Writes all that is in memory, and a checkpoint, whose offset it returns.
    fn append_checkpoint(&mut self) -> Result<u64, Error> {
        self.end_block()?;
        self.write_strays()?;
        if !self.is_finished() {
            self.append_notes()?;
        }
        let causes = self.causes.texts().map(|cause| cause.to_string()).collect();
        let checkpoint = Checkpoint { coverage: self.coverage.clone(), blocks: self.blocks.len(), causes };
        let offset = self.append_json(Kind::Checkpoint, &checkpoint)?;
        (self.safe_end, self.checkpoints) = (self.output.end, self.checkpoints + 1);
        Ok(offset)
    }

    fn append_notes(&mut self) -> Result<(), Error> {
        let mut raw = Vec::new();
        while let Some(note) = self.notes.get(self.notes_written) {
            note.put(&mut raw);
            self.notes_written += 1;
            if self.notes_written == self.notes.len() || raw.len() >= BLOCK_BYTES {
                self.append_compressed(Kind::Notes, &std::mem::take(&mut raw))?;
            }
        }
        Ok(())
    }

    fn seal(&mut self) -> Result<(), Error> {
        let checkpoint = self.append_checkpoint()?;
        // With a second copy of the header, damage to the first does not cost all the cases.
        self.append_json(Kind::Header, &self.header.clone())?;
        let index = self.append_compressed(Kind::Index, &encode_index(checkpoint, &self.blocks))?;
        self.output.seal(index)
    }

    /// Rewrites a file that is good as it is, so that a disk with no room for a second copy is no fault.
    fn tidy(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        match self.rewrite(stop) {
            Err(Error::Write { .. } | Error::Create { .. }) => Ok(()),
            other => other,
        }
    }

    /// Replaces the file by one with the kept cases in order and one checkpoint, unless `stop` is set first.
    pub(super) fn rewrite(&mut self, stop: &AtomicBool) -> Result<(), Error> {
        self.end_block()?;
        self.write_strays()?;
        // One that is there is a leftover, since only the holder of the lock uses this name.
        let scratch = Output::scratch_path(&self.output.path, "sorting");
        let _ = fs::remove_file(&scratch);
        match self.rewritten(&scratch, stop) {
            Ok(Some(new)) => *self = new,
            abandoned => {
                let _ = fs::remove_file(&scratch);
                abandoned?;
            }
        }
        Ok(())
    }

    fn rewritten(&self, scratch: &Path, stop: &AtomicBool) -> Result<Option<Self>, Error> {
        let (mut new, store) = (Self::create(scratch, self.header.clone(), false)?, self.output.store()?);
        let blocks = self.blocks.iter().map(|entry| (&store, entry)).collect();
        let empty = Cases { causes: self.causes.clone(), ..self.header.cases() };
        let batches = Union::new(self.open.layout.clone(), empty, blocks);
        new.push_all(batches.take_while(|_| !stop.load(Ordering::Relaxed)))?;
        if stop.load(Ordering::Relaxed) {
            return Ok(None);
        }
        (new.coverage, new.notes) = (self.coverage.clone(), self.notes.clone());
        if self.is_finished() {
            new.seal()?;
        } else {
            new.append_checkpoint()?;
            new.output.sync()?;
        }
        new.output.replace(&self.output)?;
        Ok(Some(new))
    }
}
