//! The marks that a scan leaves, one bit a lane, and quick ways to look through them.

use super::GROUP;
use super::scan::SPAN;

/// The lanes of one row that need attention. Bit `i` of word `w` is lane `first_lane + 64 w + i`.
#[derive(Clone, Copy, Debug)]
pub struct Marks<'a> {
    /// The row.
    pub row: usize,
    /// The lane of the first bit.
    pub first_lane: usize,
    /// Where the two results disagree.
    pub differ: &'a [u64],
    /// Where they disagree and one is an infinity or a NaN.
    pub nonfinite: &'a [u64],
    /// Where the program could not tell; the other two mean nothing there.
    pub unsettled: &'a [u64],
    /// Whether the last two are known to be clear.
    pub(super) is_plain: bool,
}

/// Runs a loop over words, which must be inlined, with the best instructions that the processor has for that.
#[inline(always)]
#[allow(unsafe_code)]
fn with_widest<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512vpopcntdq,popcnt")]
        fn in_vectors<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        #[target_feature(enable = "popcnt")]
        fn in_words<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        if is_x86_feature_detected!("popcnt") {
            // SAFETY: the processor has the features of the one that is called. The last implies AVX-512 F.
            return unsafe {
                if is_x86_feature_detected!("avx512vpopcntdq") { in_vectors(work) } else { in_words(work) }
            };
        }
    }
    work()
}

/// The position of the first word that has a mark.
#[inline]
pub(super) fn first_marked(words: &[u64]) -> Option<usize> {
    /// Words are tested for a mark this many at a time.
    const STRIDE: usize = 16;
    let clear = with_widest(
        #[inline(always)]
        || STRIDE * words.as_chunks::<STRIDE>().0.iter().take_while(|&chunk| !any(chunk)).count(),
    );
    words[clear..].iter().position(|&word| word != 0).map(|skipped| clear + skipped)
}

#[inline(always)]
pub(super) fn any(words: &[u64]) -> bool {
    words.iter().fold(0, |all, word| all | word) != 0
}

impl<'a> Marks<'a> {
    /// Disagreements that are all settled and finite.
    pub(super) fn plain(row: usize, first_lane: usize, differ: &'a [u64]) -> Self {
        static CLEAR: [u64; SPAN / GROUP] = [0; SPAN / GROUP];
        let clear = &CLEAR[..differ.len()];
        Self { row, first_lane, differ, nonfinite: clear, unsettled: clear, is_plain: true }
    }

    /// These marks in pieces of at most `lanes` lanes, a multiple of 64.
    pub fn pieces(&self, lanes: usize) -> impl Iterator<Item = Self> {
        (0..self.differ.len()).step_by(lanes / GROUP).map(move |start| {
            let words = start..self.differ.len().min(start + lanes / GROUP);
            let [differ, nonfinite, unsettled] =
                [self.differ, self.nonfinite, self.unsettled].map(|all| &all[words.clone()]);
            Self { first_lane: self.first_lane + start * GROUP, differ, nonfinite, unsettled, ..*self }
        })
    }

    /// Whether some lane is unsettled.
    pub fn any_unsettled(&self) -> bool {
        !self.is_plain && any(self.unsettled)
    }

    /// The number of settled lanes that disagree, and of those among them that are not finite.
    pub fn counts(&self) -> (u64, u64) {
        with_widest(
            #[inline(always)]
            || {
                if self.is_plain {
                    return (self.differ.iter().map(|word| u64::from(word.count_ones())).sum(), 0);
                }
                let both = self.differ.iter().zip(self.nonfinite).zip(self.unsettled);
                both.fold((0, 0), |(all, some), ((differ, nonfinite), open)| {
                    (
                        all + u64::from((differ & !open).count_ones()),
                        some + u64::from((nonfinite & !open).count_ones()),
                    )
                })
            },
        )
    }

    /// Calls `visit` with each lane that is unsettled or, if `differing`, disagrees.
    #[inline]
    pub fn for_each(&self, differing: bool, mut visit: impl FnMut(usize)) {
        for (at, (differ, unsettled)) in self.differ.iter().zip(self.unsettled).enumerate() {
            let mut word = if differing { differ | unsettled } else { *unsettled };
            while word != 0 {
                visit(self.first_lane + at * GROUP + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
    }
}
