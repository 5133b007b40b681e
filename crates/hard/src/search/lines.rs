//! Lefèvre's test in exact arithmetic, for intervals of any length. It counts a flood without walking it.
//!
//! On an interval, `z` is within `error` of a line. The points of the line in the window narrowed by the
//! error are cases for certain, and those in the window widened by it are the only ones possible. When both
//! counts agree, and no point comes within the error of an integer, the count is proved.

use std::ops::Range;

use halfway_lattice::Line;
use halfway_oracle::taylor::DEGREE;
use rug::{Integer, Rational};

use super::{Halt, Piece, Searcher, Step};
use crate::cost;
use crate::expansion::tail;
use crate::flood::{Flood, Rule};
use crate::grid::{Region, Unit, halves, length, middle};
use crate::hardness::{Grade, HardCase};

/// Up to this many points are looked at one by one, which costs about as much as one more line.
const FEW_POINTS: u128 = 4;

/// An interval is given up if its whole segment would cost more than this at the same rate: a quarter of an
/// hour, which is ten times an ordinary binade of binary64.
const MOST_WORK: f64 = 1e12;

/// MPFR grades this many cases of a band, and then one in [`GRADED_ONE_IN`]. Only a flood has more.
const ALWAYS_GRADED: usize = 256;
const GRADED_ONE_IN: usize = 64;

/// A line that is within `error` of `z`, both in units of one over its modulus.
struct Band {
    line: Line,
    error: Integer,
    /// Whether the bend of the polynomial is most of the error, so that shorter lines would do better.
    is_bent: bool,
}

/// An inclusive range of residues.
type Window = (Integer, Integer);

impl Band {
    /// The residues of the line that can have `bits` hard bits, or with `certain`, that must.
    fn window(&self, bits: u32, certain: bool) -> Window {
        let margin = if certain { -self.error.clone() } else { self.error.clone() };
        let modulus = &self.line.modulus;
        // The fraction has `bits` ones from `1 - 2^-bits` on, and `bits` zeros below `2^-bits`.
        let (ones, zeros) = (Integer::from(modulus >> bits), Integer::from(modulus - 1u32) >> bits);
        (-ones - &margin, zeros + margin)
    }

    /// The residues at which `z` may be an integer.
    fn touching(&self) -> Window {
        (-self.error.clone(), self.error.clone())
    }

    fn count(&self, (low, high): &Window) -> u128 {
        self.line.count(low, high)
    }

    /// The points in any of the windows, in order.
    fn points<'a>(&'a self, windows: &'a [Window]) -> impl Iterator<Item = i128> + 'a {
        let first = |(low, high): &Window, start| self.line.first(start, low, high);
        let mut next: Option<Vec<_>> = None;
        std::iter::from_fn(move || {
            let next = next.get_or_insert_with(|| windows.iter().map(|window| first(window, 0)).collect());
            let point = next.iter().flatten().copied().min()?;
            for (next, window) in next.iter_mut().zip(windows).filter(|(next, _)| **next == Some(point)) {
                *next = first(window, point + 1);
            }
            Some(point as i128)
        })
    }
}

impl Searcher<'_> {
    pub(super) fn lines(&mut self, row: i128, columns: Range<i128>, piece: &Piece) -> Step {
        if length(&columns) <= FEW_POINTS as i128 {
            return columns.into_iter().try_for_each(|column| self.candidate(row, column, piece, None));
        }
        self.spend(cost::LINE)?;
        let halve =
            |this: &mut Self| halves(&columns).into_iter().try_for_each(|half| this.lines(row, half, piece));
        let Some(band) = self.exact_band(row, &columns, piece).or_else(|| self.band(row, &columns, piece))
        else {
            return halve(self);
        };
        let spread = piece.expansion.scale.spread;
        let wide = [band.window(self.problem.bits.saturating_sub(spread), false)];
        let possible = band.count(&wide[0]);
        if possible <= FEW_POINTS {
            let mut points = band.points(&wide).take(possible as usize);
            return points.try_for_each(|t| self.candidate(row, columns.start + t, piece, None));
        }
        let region = Region::row(row, columns.clone());
        if spread > 0 {
            return match piece.is_blurred && !band.is_bent {
                true => self.improve(&region, &band, piece),
                false => self.split(&region, piece.precision, 1),
            };
        }
        let narrow = band.window(self.problem.bits, true);
        let touching = band.count(&band.touching());
        let doubtful = if band.error.is_zero() { 0 } else { possible - band.count(&narrow) + touching };
        if doubtful == 0 && self.find_hardest(&band, row, columns.start)? {
            return self.count_band(&band, piece, row, columns.start, possible - touching, touching);
        }
        let [(low, high)] = wide;
        let doubts = [band.touching(), (low, narrow.0 - 1u32), (narrow.1 + 1u32, high)];
        if (1..=FEW_POINTS).contains(&doubtful) {
            let doubt = columns.start + band.points(&doubts).next().expect("a point was counted");
            self.lines(row, columns.start..doubt, piece)?;
            self.candidate(row, doubt, piece, None)?;
            return self.lines(row, doubt + 1..columns.end, piece);
        }
        if band.is_bent { halve(self) } else { self.improve(&region, &band, piece) }
    }

    /// Asks for a better model of a row, unless none will do.
    fn improve(&mut self, region: &Region, band: &Band, piece: &Piece) -> Step {
        if let Some(precision) = self.better_precision(region, piece.precision, Some(&piece.error)) {
            return self.region(region, precision);
        }
        let touching = band.count(&band.touching());
        if touching > FEW_POINTS
            && self.is_hopeless(band, region.rows.start, region.columns.start, touching)?
        {
            self.give_up(region);
            return Ok(());
        }
        self.split(region, piece.precision, 1)
    }

    /// The tangent at the middle; `None` if the polynomial bends so much that several points would be in doubt.
    fn band(&self, row: i128, columns: &Range<i128>, piece: &Piece) -> Option<Band> {
        let (expansion, points) = (&piece.expansion, length(columns));
        let mut terms = expansion.along(row, middle(columns));
        let bend = tail(&terms, 2, points / 2);
        if Integer::from(&bend * points).significant_bits() > expansion.fraction_bits {
            return None;
        }
        terms.resize(2, Integer::new());
        let offset = Integer::from(&terms[0] - &terms[1] * (points / 2));
        let (is_bent, error) = (bend > expansion.error, bend + &expansion.error);
        // Dropping low bits moves the line by less than one new unit a point: a sixteenth of the error.
        let dropped = error.significant_bits().saturating_sub(points.ilog2() + 6);
        let kept = |value: &Integer| Integer::from(value.keep_bits_ref(expansion.fraction_bits)) >> dropped;
        let modulus = Integer::from(1) << (expansion.fraction_bits - dropped);
        let line = Line { slope: kept(&terms[1]), offset: kept(&offset), modulus, length: points as u128 };
        Some(Band {
            line,
            error: if dropped > 0 { (error >> dropped) + points + 1u32 } else { error },
            is_bent,
        })
    }

    /// `z` itself, if the formula is a line with rational coefficients such as `x / 3`.
    fn exact_band(&self, row: i128, columns: &Range<i128>, piece: &Piece) -> Option<Band> {
        let (slope, offset) = self.problem.structure.line()?;
        let Unit::Ulp { negative, exponent } = self.grid.unit else { return None };
        let scale = piece.expansion.scale;
        let signed = |value: Rational, negative: bool| if negative { -value } else { value };
        let step = signed(Rational::from(slope << exponent), negative);
        let first = step.clone() * self.grid.position(row, columns.start) + offset;
        let [slope, offset] = [step, first].map(|y| signed(y << scale.power, scale.negative));
        let modulus = slope.denom().clone().lcm(offset.denom());
        let [slope, offset] = [slope, offset].map(|z| (z * &modulus).into_numer_denom().0);
        let line = Line { slope, offset, modulus, length: length(columns) as u128 };
        Some(Band { line, error: Integer::new(), is_bent: false })
    }

    /// Grades the points that could be the hardest case so far. Says whether the band could rule out the rest.
    fn find_hardest(&mut self, band: &Band, row: i128, start: i128) -> Result<bool, Halt> {
        let (mut from, mut misses) = (0, 0);
        while misses <= FEW_POINTS {
            let needed = self
                .grid
                .input(row, start + from as i128)
                .and_then(|input| self.tally.hardest.bits_to_beat(input));
            let Some(needed) = needed else { return Ok(true) };
            let windows = sides(band.window(needed.max(self.problem.bits), false));
            let next = windows.iter().filter_map(|(low, high)| band.line.first(from, low, high)).min();
            let Some(point) = next else { return Ok(true) };
            let input = self.grid.input(row, start + point as i128).expect("the row is in the segment");
            misses += u128::from(!self.offer(input)?);
            from = point + 1;
        }
        Ok(false)
    }

    fn count_band(
        &mut self,
        band: &Band,
        piece: &Piece,
        row: i128,
        start: i128,
        cases: u128,
        exact: u128,
    ) -> Step {
        self.tally.cases += cases;
        self.tally.exact += exact;
        let grid = self.grid;
        let input = |t| grid.input(row, start + t);
        let is_wanted = |this: &Self, exact| input(0).is_some_and(|first| this.listener.wants(first, exact));
        if let Some(rule) = self.listener.flood_rule().filter(|_| cases > 0) {
            self.pass_floods(band, rule, input(0).expect("the row is in the segment"), cases)?;
        } else if cases > 0 && is_wanted(self, false) {
            self.list_band(band, piece, row, start)?;
        }
        if exact > 0 && is_wanted(self, true) {
            self.list(band.points(&[band.touching()]).filter_map(input), true)?;
        }
        Ok(())
    }

    /// Hands on the cases of a band of successive inputs from `origin`: as one flood if they are many and
    /// scattered, and else run by run.
    fn pass_floods(&mut self, band: &Band, rule: Rule, origin: u128, cases: u128) -> Step {
        let (line, (low, high)) = (&band.line, band.window(self.problem.bits, false));
        let windows = sides((low.clone(), high.clone()));
        let others = [(high + 1u32, low + &line.modulus - 1u32), (Integer::new(), Integer::new())];
        let next = |windows: &[Window], from| {
            windows.iter().filter_map(|(low, high)| line.first(from, low, high)).min()
        };
        let mut from = 0;
        while let Some(first) = next(&windows, from) {
            self.spend(cost::LINE)?;
            let end = next(&others, first).unwrap_or(line.length);
            if from == 0 && end - first < cases && rule.is_flood(cases, line.length) {
                self.listener.push_flood(Flood {
                    first: origin,
                    last: origin + line.length - 1,
                    count: cases,
                });
                break;
            }
            self.listener.push_flood(Flood {
                first: origin + first,
                last: origin + end - 1,
                count: end - first,
            });
            from = end;
        }
        Ok(())
    }

    /// Lists the cases of a band that is already counted. Deep in a flood their hard bits are read off the
    /// model, since MPFR takes ten times as long for them.
    fn list_band(&mut self, band: &Band, piece: &Piece, row: i128, start: i128) -> Step {
        let windows = sides(band.window(self.problem.bits, false));
        for (number, column) in band.points(&windows).map(|t| start + t).enumerate() {
            let wanted = self.grid.input(row, column).filter(|&input| self.listener.wants(input, false));
            let Some(input) = wanted else { break };
            let is_deep = number >= ALWAYS_GRADED && !number.is_multiple_of(GRADED_ONE_IN);
            let known = is_deep.then(|| piece.expansion.hardness(row, column)).flatten();
            match known.filter(|hardness| hardness.bits < Some(self.problem.bits_cap())) {
                Some(hardness) => self.keep(HardCase { input, hardness }),
                None => self.list(std::iter::once(input), false)?,
            }
        }
        Ok(())
    }

    /// Whether the points that touch an integer cannot be parted from it, by MPFR or by models, in a bearable
    /// time. Two of them are tried. They may be exact, as in `exp(log(x))`, or far nearer than any model of
    /// this degree can tell, as in `log(1 + exp(x))` for a large `x`.
    fn is_hopeless(&mut self, band: &Band, row: i128, start: i128, touching: u128) -> Result<bool, Halt> {
        let (low, high) = band.touching();
        let accuracy = f64::from(band.line.modulus.significant_bits()) - f64::from(high.significant_bits());
        let intervals = self.grid.segment.length as f64 / band.line.length as f64;
        for from in [0, band.line.length / 2] {
            let point = band.line.first(from, &low, &high);
            let Some(input) = point.and_then(|t| self.grid.input(row, start + t as i128)) else {
                return Ok(false);
            };
            let bits = match self.grade(input)? {
                Grade::Undecided => continue,
                Grade::Case(hardness) => hardness.bits.map_or(f64::INFINITY, f64::from),
                _ => return Ok(false),
            };
            let models = f64::exp2((bits - accuracy) / (DEGREE + 1) as f64);
            if intervals * f64::min(models * cost::model(self.problem), touching as f64 * cost::POINT)
                < MOST_WORK
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A window without the residue zero.
fn sides((low, high): Window) -> [Window; 2] {
    [(low, Integer::from(-1)), (Integer::from(1), high)]
}
