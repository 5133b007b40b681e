//! Walking one argument with the spec's local forms in place of its fast form.
//!
//! The lanes are tried against a constant, and then against a polynomial. Nothing is reported until a form is seen to
//! settle nearly all of them; otherwise they go to the general scan. So a local form only ever saves time.

use std::ops::Range;

use halfway_engine::{Column, Isa, Scan};
use halfway_oracle::{LocalForm, Oracle};

use super::{Loaded, Places, Visitor};
use crate::batch::{Detail, Examined, Examiner, Form, columns_for};
use crate::{Comparison, Reference};

/// A local form takes as long to make as the fast form takes for about 2 to this many inputs.
const LEAST_RUN_BITS: u32 = 13;

/// MPFR takes as long for one input as the fast form takes for several hundred.
const LANES_FOR_ONE_IN_MPFR: usize = 1024;

/// After each failure in a row, twice as many chances are passed over, up to this many.
const LONGEST_PAUSE: u32 = 64;

/// Keeps what fails again and again from being tried each time.
#[derive(Clone, Copy, Debug, Default)]
struct Pause {
    length: u32,
    left: u32,
}

impl Pause {
    /// Runs `attempt`, unless this chance is passed over. Says whether it has succeeded.
    fn attempt(&mut self, attempt: impl FnOnce() -> bool) -> bool {
        if let Some(left) = self.left.checked_sub(1) {
            self.left = left;
            return false;
        }
        let has_succeeded = attempt();
        self.left = if has_succeeded { 0 } else { self.length };
        self.length = if has_succeeded { 0 } else { (2 * self.length).clamp(1, LONGEST_PAUSE) };
        has_succeeded
    }
}

/// The scan of one kind of local form.
#[derive(Clone, Debug)]
struct Screen {
    scan: Scan,
    /// The form's values, as one row.
    values: Vec<Column>,
    /// Whether the scan has the columns that are loaded.
    is_loaded: bool,
}

impl Screen {
    fn new(comparison: &Comparison, form: Form, isa: Isa) -> Self {
        let values: Vec<_> = form.types(comparison.signature().result).into_iter().map(Column::of).collect();
        let scan = Scan::new(&comparison.joint_to_scan(form), values.len(), comparison.nan_bits, isa);
        Self { scan, values, is_loaded: false }
    }

    fn set_values(&mut self, values: impl IntoIterator<Item = u128>) {
        for (column, value) in self.values.iter_mut().zip(values) {
            column.resize(0);
            column.extend([value].into_iter());
        }
        self.scan.set_rows(&self.values);
    }

    /// Replaces `marked` by the lanes that disagree or are unsettled.
    fn run(&mut self, loaded: &Loaded, lanes: Range<usize>, marked: &mut Vec<u32>) {
        if !std::mem::replace(&mut self.is_loaded, true) {
            self.scan.set_columns(&loaded.columns);
        }
        marked.clear();
        self.scan.run(0..1, lanes, |marks| marks.for_each(true, |lane| marked.push(lane as u32)));
    }
}

/// The code for both forms.
#[derive(Clone, Debug)]
struct Code {
    constant: Screen,
    polynomial: Screen,
    examiner: Examiner,
    /// The examiner's arguments: the polynomial's values in every lane, and then the marked inputs.
    arguments: Vec<Column>,
    /// The lanes that hold those values already.
    filled: usize,
    places: Places,
}

/// Where a walk has got to.
#[derive(Clone, Debug, Default)]
struct Progress {
    /// The patterns for which `form` holds.
    run: Range<u128>,
    form: LocalForm,
    /// The bits of the last run that had a form.
    bits: Option<u32>,
    /// For making a form, and for using each kind.
    making: Pause,
    constant: Pause,
    polynomial: Pause,
}

#[derive(Clone, Debug)]
pub(super) struct Local {
    comparison: Comparison,
    oracle: Oracle,
    isa: Isa,
    with_errors: bool,
    /// Compiled when the first form is found.
    code: Option<Code>,
    progress: Progress,
}

impl Local {
    /// `None` if the comparison has no local forms.
    pub fn new(comparison: &Comparison, detail: Detail, isa: Isa) -> Option<Self> {
        let Reference::Exact(oracle) = &comparison.reference else { return None };
        (oracle.has_local_forms() && comparison.is_conventional()).then(|| Self {
            comparison: comparison.clone(),
            oracle: oracle.clone(),
            isa,
            with_errors: detail == Detail::Errors,
            code: None,
            progress: Progress::default(),
        })
    }

    pub fn forget(&mut self) {
        self.progress = Progress::default();
    }

    /// Notes that other lanes have been loaded.
    pub fn unload(&mut self) {
        if let Some(code) = &mut self.code {
            (code.constant.is_loaded, code.polynomial.is_loaded) = (false, false);
        }
    }

    /// Takes the first of some lanes, which ascend, and returns those with whether it has visited them. The walk has
    /// `left` inputs to go.
    pub fn visit(
        &mut self,
        loaded: &mut Loaded,
        lanes: Range<usize>,
        left: u128,
        visitor: &mut impl Visitor,
    ) -> (Range<usize>, bool) {
        let first = loaded.columns[0].get(lanes.start);
        if !self.progress.run.contains(&first) {
            if left >> LEAST_RUN_BITS == 0 {
                return (lanes, false);
            }
            self.start_run(first, left);
        }
        let is_inside = |lane: u128| self.progress.run.contains(&loaded.columns[0].get(lane as usize));
        let end = crate::sweep::profiling::first_failing(lanes.start as u128..lanes.end as u128, is_inside);
        let lanes = lanes.start..end as usize;
        let (Progress { form, constant, polynomial, .. }, Some(code)) = (&mut self.progress, &mut self.code)
        else {
            return (lanes, false);
        };
        let all_agree = || {
            code.constant.run(loaded, lanes.clone(), &mut code.places.lanes);
            code.places.lanes.is_empty()
        };
        let is_done = form.constant.is_some() && constant.attempt(all_agree)
            || form.polynomial.is_some()
                && polynomial
                    .attempt(|| code.visit_by_polynomial(loaded, lanes.clone(), self.with_errors, visitor));
        (lanes, is_done)
    }

    /// Finds the longest aligned run around a pattern that has a form, or else the shortest that is worth trying.
    fn start_run(&mut self, pattern: u128, left: u128) {
        let around = |bits: u32| pattern >> bits << bits..((pattern >> bits) + 1) << bits;
        let format = self.oracle.signature().parameters[0].ty.format().expect("a float argument");
        // A run starts no longer than twice the last, and where it can, at `pattern`.
        let longest =
            self.progress.bits.map_or(u32::MAX, |last| (last + 1).min(pattern.trailing_zeros().max(last)));
        let mut bits = longest.min(format.fraction_bits()).min(left.ilog2() + 1);
        let mut form = LocalForm::default();
        let search = || {
            while bits >= LEAST_RUN_BITS {
                form = self.oracle.local_form(around(bits).start, bits);
                // Which NaN the spec gives is not known, and a right result may be beyond a tolerance.
                let is_nan = |bits| self.comparison.signature().result.is_nan(bits);
                form.constant.take_if(|&mut bits| {
                    self.comparison.nan_bits && is_nan(bits) || !self.comparison.admits_right_results()
                });
                if form.constant.is_some() || form.polynomial.is_some() {
                    return true;
                }
                // Without a model, a branch or a pole may lie in the run. Half of it then has neither.
                bits = bits.saturating_sub(form.halvings.unwrap_or(1).clamp(1, 4));
            }
            false
        };
        let is_found = self.progress.making.attempt(search);
        let bits = if is_found { bits } else { LEAST_RUN_BITS };
        self.progress = Progress { run: around(bits), form, bits: Some(bits), ..self.progress };
        if is_found {
            self.code
                .get_or_insert_with(|| Code::new(&self.comparison, self.isa))
                .set_form(&self.progress.form);
        }
    }
}

impl Code {
    fn new(comparison: &Comparison, isa: Isa) -> Self {
        Self {
            constant: Screen::new(comparison, Form::Constant, isa),
            polynomial: Screen::new(comparison, Form::Polynomial, isa),
            examiner: Examiner::new(comparison, Detail::Errors, Form::Polynomial, isa),
            arguments: columns_for(&comparison.joint_to_scan(Form::Polynomial)),
            filled: 0,
            places: Places::default(),
        }
    }

    fn set_form(&mut self, form: &LocalForm) {
        if let Some(bits) = form.constant {
            self.constant.set_values([bits]);
        }
        if let Some(values) = form.polynomial {
            self.polynomial.set_values(values.map(|value| value.to_bits().into()));
            self.filled = 0;
        }
    }

    /// Visits the lanes, unless the polynomial would leave too many to MPFR. Says whether it has.
    fn visit_by_polynomial(
        &mut self,
        loaded: &mut Loaded,
        lanes: Range<usize>,
        with_errors: bool,
        visitor: &mut impl Visitor,
    ) -> bool {
        let Self { polynomial, arguments, places, .. } = self;
        polynomial.run(loaded, lanes.clone(), &mut places.lanes);
        let count = places.lanes.len();
        if count == 0 {
            return true;
        }
        let (of_form, of_inputs) = arguments.split_at_mut(polynomial.values.len());
        for (column, value) in of_form.iter_mut().zip(&polynomial.values) {
            // A column that is cut short keeps what it held beyond.
            column.resize(self.filled.min(count));
            column.extend(std::iter::repeat_n(value.get(0), count.saturating_sub(self.filled)));
        }
        self.filled = self.filled.max(count);
        for (column, all) in of_inputs.iter_mut().zip(&loaded.columns) {
            column.resize(0);
            column.extend_picking(all, &places.lanes);
        }
        let examined = self.examiner.examine(arguments);
        if left_to_mpfr(&examined, with_errors) > 4 + lanes.len() / LANES_FOR_ONE_IN_MPFR {
            return false;
        }
        loaded.flush(visitor);
        (places.first_row, places.first_lane) = (loaded.places.first_row, loaded.places.first_lane);
        places.rows.resize(count, 0);
        visitor.examined(&examined, places);
        true
    }
}

/// The inputs that are unsettled, and those that the bounds on the errors cannot tell from the worst.
fn left_to_mpfr(examined: &Examined, with_errors: bool) -> usize {
    let all = 0..examined.len();
    let unsettled = all.clone().filter(|&at| !examined.is_settled(at) && !examined.is_undefined(at)).count();
    if !with_errors {
        return unsettled;
    }
    let errors = all.filter(|&at| examined.has_error(at)).map(|at| examined.error(at));
    let bar = errors.clone().fold(0.0, |bar, (low, _)| if low > bar { low } else { bar });
    unsettled + errors.filter(|&(_, high)| high >= bar).count()
}
