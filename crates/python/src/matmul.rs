//! A matrix product with the bits of a chip's matrix unit.
//!
//! Each element is a chain of dot products, in the order of the inner index. One link of the chain is a small kernel
//! on the chip's model, so every rule about the unit stays there.

use std::ops::Range;

use halfway_commands::eval::{Evaluator, Request};
use halfway_commands::{Device, Error, KernelSource, Observer, Subject, embed};
use halfway_float::{MAX_ELEMENTS, Type};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::arrays::{answered, in_batches};
use crate::commands::work;
use crate::fields::{Field, Words};
use crate::job::{Event, Finished, Link, Work};
use crate::options::Options;

/// The products in a link. Every instruction's length divides it, so the links chain as the instructions do.
const LINK: usize = 32;

/// `a` is `rows` by `depth`, `b` is `depth` by `columns`, and `c` is `rows` by `columns`, each row by row.
struct Product {
    a: Words,
    b: Words,
    c: Words,
    depth: usize,
    columns: usize,
    on: Device,
    /// The kernel language's name for the instruction.
    call: &'static str,
    /// The products that are summed from zero and then added to the rest, if the unit does not accumulate it all.
    promote_every: Option<usize>,
}

pub fn read(options: &Options) -> PyResult<Work> {
    let on = options.device()?.ok_or_else(|| PyValueError::new_err("`on` is required"))?;
    // The instruction that compilers choose for large tiles.
    let has_warp_groups =
        ["sm_90", "sm_100"].iter().any(|chip| on.to_string().split('+').next() == Some(chip));
    let c: Words = options.required("c")?;
    let usual = if has_warp_groups && c.ty != Type::F64 { "__wgmma_dot" } else { "__mma_dot" };
    let product = Product {
        a: options.required("a")?,
        b: options.required("b")?,
        c,
        depth: options.required("depth")?,
        columns: options.required("columns")?,
        call: options
            .choice("instruction", &[("mma", "__mma_dot"), ("wgmma", "__wgmma_dot")])?
            .unwrap_or(usual),
        promote_every: options.count("promote_every")?.map(|count| count as usize),
        on,
    };
    if product.promote_every.is_some_and(|count| count > MAX_ELEMENTS / 2) {
        return Err(PyValueError::new_err(format!("`promote_every` can be at most {}", MAX_ELEMENTS / 2)));
    }
    work(move |link| {
        let results = product.compute(link)?;
        link.send(Event::Rows(vec![Field::new("result", Words::of(product.c.ty, results.into_iter()))]));
        Ok(Finished::default())
    })
}

fn spelled(ty: Type) -> Result<&'static str, Error> {
    let name = match ty {
        Type::F32 => Some("float"),
        Type::F64 => Some("double"),
        _ => ty.format().and_then(halfway_kernel::class_name),
    };
    name.ok_or_else(|| {
        embed::refusal(format_args!("no matrix unit that we model takes {ty}"), "convert the matrix")
    })
}

impl Product {
    /// The kernel of a link with so many products.
    fn evaluator(&self, length: usize, observer: &dyn Observer) -> Result<Evaluator, Error> {
        let (a, b, c, call) = (spelled(self.a.ty)?, spelled(self.b.ty)?, spelled(self.c.ty)?, self.call);
        let sum = match self.promote_every {
            Some(_) => format!("c + {call}(a, b, ({c})0.0f)"),
            None => format!("{call}(a, b, c)"),
        };
        let text = format!(
            "{c} matmul(const {a} a[{length}], const {b} b[{length}], {c} c) {{\n    return {sum};\n}}\n"
        );
        let mut subject =
            Subject::new(KernelSource::Text { file_name: "matmul.cu".to_owned(), text, function: None });
        subject.on = self.on.clone();
        Evaluator::new(&Request::new(subject), observer)
    }

    fn compute(&self, link: &Link) -> Result<Vec<u128>, Error> {
        if self.on.to_string().split('+').next() == Some("ieee") {
            return Err(embed::refusal("`ieee` has no matrix unit", "name a chip, such as sm_90"));
        }
        let length = self.promote_every.unwrap_or(LINK).min(self.depth).max(1);
        let whole = self.evaluator(length, link)?;
        let rest = Some(self.depth % length).filter(|&rest| rest > 0);
        let last = rest.map(|rest| self.evaluator(rest, &halfway_commands::Silent)).transpose()?;

        let answerers = || (whole.answerer(), last.as_ref().map(Evaluator::answerer));
        in_batches(self.c.len(), 2 * length + 1, link, answerers, |(whole, last), elements| {
            let mut sums: Vec<_> = elements.clone().map(|at| self.c.get(at)).collect();
            let mut operands = Vec::new();
            for start in (0..self.depth).step_by(length) {
                embed::go_on(link)?;
                let inner = start..self.depth.min(start + length);
                let answer = last.as_mut().filter(|_| inner.len() < length).unwrap_or(whole);
                self.gather(&elements, inner, &mut operands);
                operands.push(sums);
                sums = answered(answer, &operands)?;
            }
            Ok(sums)
        })
    }

    /// Fills one column for each factor of these elements of the result, at these inner indices: `a`'s, then `b`'s.
    fn gather(&self, elements: &Range<usize>, inner: Range<usize>, operands: &mut Vec<Vec<u128>>) {
        let places: Vec<_> = elements.clone().map(|at| (at / self.columns, at % self.columns)).collect();
        operands.resize_with(2 * inner.len(), Vec::new);
        let (of_a, of_b) = operands.split_at_mut(inner.len());
        for (k, (of_a, of_b)) in inner.zip(of_a.iter_mut().zip(of_b)) {
            of_a.clear();
            of_a.extend(places.iter().map(|&(row, _)| self.a.get(row * self.depth + k)));
            of_b.clear();
            of_b.extend(places.iter().map(|&(_, column)| self.b.get(k * self.columns + column)));
        }
    }
}
