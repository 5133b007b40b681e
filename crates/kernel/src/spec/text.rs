//! A formula as text that the formula parser reads back.

use halfway_float::Rounding;
use halfway_program::Predicate;
use halfway_program::formula::{Term, TermId};
use rug::ops::Pow;
use rug::{Integer, Rational};

/// The longest text that a result prints.
const LENGTH: usize = 400;

/// How tightly a piece of text holds together, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Binding {
    Conditional,
    Or,
    And,
    Equality,
    Order,
    Sum,
    Product,
    Sign,
    Atom,
}

/// The text of the last term, unless it is too long to read.
pub(crate) fn spell(terms: &[Term], names: &[&str]) -> Option<String> {
    let mut speller = Speller { terms, names, texts: Vec::new() };
    for term in terms {
        let text = speller.text(term);
        (text.0.len() <= LENGTH).then_some(())?;
        speller.texts.push(text);
    }
    speller.texts.pop().map(|(text, _)| text)
}

struct Speller<'a> {
    terms: &'a [Term],
    names: &'a [&'a str],
    texts: Vec<(String, Binding)>,
}

impl Speller<'_> {
    fn text(&self, term: &Term) -> (String, Binding) {
        let atom = |text: &str| (text.to_owned(), Binding::Atom);
        let call = |name: &str| {
            let operands: Vec<_> = term.operands().iter().map(|&id| self.texts[id].0.as_str()).collect();
            atom(&format!("{name}({})", operands.join(", ")))
        };
        match *term {
            Term::Argument(position) => atom(self.names[position]),
            Term::Constant(ref value) => number(value),
            Term::Pi => atom("pi"),
            Term::Infinity => atom("inf"),
            Term::Nan => atom("nan"),
            Term::Negate(a) => (format!("-{}", self.above(a, Binding::Sign)), Binding::Sign),
            Term::Add(a, b) => self.infix(a, "+", b, Binding::Sum),
            Term::Sub(a, b) => self.infix(a, "-", b, Binding::Sum),
            Term::Mul(a, b) => self.infix(a, "*", b, Binding::Product),
            Term::Div(a, b) => self.infix(a, "/", b, Binding::Product),
            Term::Compare(predicate @ (Predicate::Equal | Predicate::NotEqual), a, b) => {
                self.infix(a, predicate.symbol(), b, Binding::Equality)
            }
            Term::Compare(predicate, a, b) => self.infix(a, predicate.symbol(), b, Binding::Order),
            Term::Select(a, b, c) => self.selection(a, b, c),
            Term::Function(function, _) => call(function.name()),
            Term::Abs(_) => call("abs"),
            Term::ToIntegral(Rounding::Down, _) => call("floor"),
            Term::ToIntegral(Rounding::Up, _) => call("ceil"),
            Term::ToIntegral(Rounding::TowardZero, _) => call("trunc"),
            Term::ToIntegral(Rounding::NearestAway, _) => call("round"),
            Term::ToIntegral(..) => call("rint"),
            Term::LogB(_) => call("ilogb"),
            Term::CopySign(..) => call("copysign"),
            Term::Min(..) => call("min"),
            Term::Max(..) => call("max"),
        }
    }

    /// An operand's text, in brackets unless it binds more tightly than `binding`.
    fn above(&self, id: TermId, binding: Binding) -> String {
        let (text, own) = &self.texts[id];
        if *own > binding { text.clone() } else { format!("({text})") }
    }

    fn infix(&self, a: TermId, symbol: &str, b: TermId, binding: Binding) -> (String, Binding) {
        let left = if self.texts[a].1 == binding { self.texts[a].0.clone() } else { self.above(a, binding) };
        (format!("{left} {symbol} {}", self.above(b, binding)), binding)
    }

    fn selection(&self, a: TermId, b: TermId, c: TermId) -> (String, Binding) {
        let is = |id: TermId, value: i32| matches!(&self.terms[id], Term::Constant(constant) if *constant == value);
        let is_truth = |id: TermId| {
            (Binding::Or..=Binding::Order).contains(&self.texts[id].1)
                || self.texts[id].0.starts_with('!') && self.texts[id].1 == Binding::Sign
        };
        match () {
            // This only clears the sign of an integer's zero.
            () if a == b && is(c, 0) => self.texts[a].clone(),
            () if is(b, 0) && is(c, 1) => (format!("!{}", self.above(a, Binding::Sign)), Binding::Sign),
            () if is(c, 0) && is_truth(b) => self.infix(a, "&&", b, Binding::And),
            () if is(b, 1) && is_truth(c) => self.infix(a, "||", c, Binding::Or),
            () => {
                let [a, b] = [a, b].map(|id| self.above(id, Binding::Conditional));
                (format!("{a} ? {b} : {}", self.texts[c].0), Binding::Conditional)
            }
        }
    }
}

/// A number, exactly: in decimal where that is short, else as a hexadecimal float or a fraction.
fn number(value: &Rational) -> (String, Binding) {
    let (sign, binding) = if *value < 0 { ("-", Binding::Sign) } else { ("", Binding::Atom) };
    let (numerator, denominator) = (value.numer().as_abs(), value.denom());
    let decimal = (0..=10).find_map(|places: usize| {
        let scaled = Integer::from(10).pow(places as u32) * &*numerator;
        let digits = (scaled.significant_bits() < 40 && scaled.is_divisible(denominator))
            .then(|| scaled / denominator)?;
        let digits = format!("{digits:0width$}", width = places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        Some(if places == 0 { digits.clone() } else { format!("{whole}.{fraction}") })
    });
    match decimal {
        Some(decimal) => (format!("{sign}{decimal}"), binding),
        None if denominator.is_power_of_two() => {
            let (length, zeros) = (numerator.significant_bits(), numerator.find_one(0).unwrap_or(0));
            let padding = (4 - (length - zeros - 1) % 4) % 4;
            let digits = format!("{:x}", Integer::from(&*numerator >> zeros) << padding);
            let point = if digits.len() > 1 { "." } else { "" };
            let exponent = i64::from(length) - i64::from(denominator.significant_bits());
            (format!("{sign}0x1{point}{}p{exponent}", &digits[1..]), binding)
        }
        None => (format!("{sign}{} / {denominator}", *numerator), Binding::Product),
    }
}
