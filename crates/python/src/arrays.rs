//! The commands whose results are arrays: a corpus's cases, vectors, and a kernel's results.

use std::path::PathBuf;

use halfway_commands::corpus::list::{self, StoredCase};
use halfway_commands::eval::{self, Answerer, Evaluator};
use halfway_commands::words::counted;
use halfway_commands::{Against, Boundary, Error, Observer, embed};
use halfway_corpus::{Column, Header, Reader};
use halfway_float::{IntType, Type};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::commands::work;
use crate::fields::{Field, Words};
use crate::job::{Event, Finished, Link, Work};
use crate::options::Options;

const BYTE: Type = Type::Int(IntType::unsigned(8));

/// The values that one thread evaluates at a time, over all arguments.
const BATCH_VALUES: usize = 1 << 16;

/// Sends the cases of a corpus in batches. The last has fewer rows than the others, perhaps none.
pub fn cases(options: &Options) -> PyResult<Work> {
    let mut request = list::Request::new(options.required::<PathBuf>("corpus")?);
    request.ranges = options.or_default("ranges")?;
    request.min_ulp = options.get("min_ulp")?;
    request.max_ulp = options.get("max_ulp")?;
    request.cause = options.get("cause")?;
    request.limit = options.get("limit")?;
    request.unsettled_is_nan = true;
    let wants_ulp: bool = options.or_default("ulp")?;
    let size = options.count("size")?.map_or(usize::MAX, |size| size as usize);
    work(move |link| {
        let header = Reader::open(&request.corpus)?.header().clone();
        let has_got = header.has(Column::Got) && !header.has(Column::Hardness);
        request.show_ulp = wants_ulp && has_got && header.kernel.is_some();
        let outcome = halfway_commands::corpus::list(&request, link)?;
        let mut cases = outcome.cases().take_while(|_| !link.is_stopped());
        loop {
            let batch = cases.by_ref().take(size).collect::<Result<Vec<_>, _>>()?;
            embed::go_on(link)?;
            link.send(Event::Rows(fields_of(&batch, &header, has_got, request.show_ulp)));
            if batch.len() < size {
                return Ok(Finished::default());
            }
        }
    })
}

fn fields_of(cases: &[StoredCase], header: &Header, has_got: bool, has_ulp: bool) -> Vec<Field> {
    let mut fields = Field::of_arguments(&header.signature, |words, at| {
        words.extend(cases.iter().map(|case| case.inputs[at].bits()));
    });
    let mut add = |is_present: bool, name: &str, ty: Type, value: fn(&StoredCase) -> Option<u128>| {
        if is_present {
            let values = cases.iter().map(|case| value(case).expect("the corpus has this column"));
            fields.push(Field::new(name, Words::of(ty, values)));
        }
    };
    let (result, is_hard) = (header.signature.result, header.has(Column::Hardness));
    add(has_got, "got", result, |case| Some(case.got?.bits()));
    add(header.has(Column::Want), "want", result, |case| Some(case.want.bits()));
    add(has_ulp, "ulp", Type::F64, |case| Some(case.ulp?.to_bits().into()));
    add(header.has(Column::Flags), "flags", BYTE, |case| Some(case.flags?.into()));
    add(is_hard, "bits", Type::F64, |case| {
        Some(case.hardness?.bits.map_or(f64::INFINITY, f64::from).to_bits().into())
    });
    add(is_hard, "midpoint", Type::BOOL, |case| Some((case.hardness?.near == Boundary::Midpoint).into()));
    fields
}

/// Sends vectors as one batch.
pub fn vectors(request: halfway_commands::vectors::Request) -> PyResult<Work> {
    work(move |link| {
        let (signature, made) = embed::vectors(&request, link)?;
        let mut fields =
            Field::of_arguments(&signature, |words, at| words.extend(made.iter().map(|one| one.inputs[at])));
        fields.push(Field::new("want", Words::of(signature.result, made.iter().map(|one| one.right.bits))));
        fields
            .push(Field::new("flags", Words::of(BYTE, made.iter().map(|one| one.right.flags.bits().into()))));
        link.send(Event::Rows(fields));
        Ok(Finished::default())
    })
}

/// Asks for inputs once the kernel's types are known, and sends their results.
pub fn evaluate(options: &Options) -> PyResult<Work> {
    let on = options.side("on")?;
    let exact = on == Some(Against::Exact);
    let device = if let Some(Against::Device(device)) = on { Some(device) } else { None };
    let mut request = eval::Request::new(options.subject_on(device)?);
    request.exact = exact;
    request.spec = options.get("spec")?;
    request.round = options.rounding()?;
    request.overflow = options.overflow()?;
    work(move |link| {
        let evaluator = Evaluator::new(&request, link)?;
        let signature = embed::types(&evaluator.signature()).clone();
        let wanted = Field::of_arguments(&signature, |_, _| {});
        let given = link.ask(None, wanted.clone(), signature.result);
        let given = given.map_err(|refusal| embed::refusal(refusal.message, "give other arrays"))?;
        let rows = given[0].len() / wanted[0].length.unwrap_or(1);
        let arguments = given.into_iter().zip(&wanted).map(|(words, field)| converted(words, field, link));
        let arguments = arguments.collect::<Result<Vec<_>, _>>()?;

        let results = in_batches(
            rows,
            signature.arity(),
            link,
            || evaluator.answerer(),
            |answer, batch| {
                let mut columns = Vec::new();
                for (words, field) in arguments.iter().zip(&wanted) {
                    for element in 0..field.length.unwrap_or(1) {
                        columns.push(batch.clone().map(|row| words.get(element * rows + row)).collect());
                    }
                }
                answered(answer, &columns)
            },
        )?;
        link.send(Event::Rows(vec![Field::new("result", Words::of(signature.result, results.into_iter()))]));
        Ok(Finished::default())
    })
}

/// Values in the type of their argument, with a notice if any has to be rounded.
fn converted(given: Words, argument: &Field, link: &Link) -> Result<Words, Error> {
    let ty = argument.words.ty;
    if given.ty == ty {
        return Ok(given);
    }
    let convert =
        |at| embed::go_on(link).and_then(|()| embed::convert(embed::bits(given.ty, given.get(at)), ty));
    let values = (0..given.len()).into_par_iter().map(convert).collect::<Result<Vec<_>, _>>()?;
    let rounded = values.iter().filter(|value| value.inexact).count();
    if rounded > 0 {
        let rounded = counted(rounded as u128, "value");
        link.notice(&format!("{rounded} of `{}` had to be rounded to {ty}", argument.name));
    }
    Ok(Words::of(ty, values.iter().map(|value| value.bits)))
}

/// The result of each row of `columns`.
pub fn answered(answer: &mut Answerer, columns: &[Vec<u128>]) -> Result<Vec<u128>, Error> {
    let mut results = Vec::new();
    answer(&columns.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut results)?;
    Ok(results)
}

/// The results of `rows` rows of `arity` values, from `run` on ranges of them. Each thread has a `state` of its
/// own. Of several errors, it gives that of the first row.
pub fn in_batches<State>(
    rows: usize,
    arity: usize,
    link: &Link,
    state: impl Fn() -> State + Sync,
    run: impl Fn(&mut State, std::ops::Range<usize>) -> Result<Vec<u128>, Error> + Sync,
) -> Result<Vec<u128>, Error> {
    let size = (BATCH_VALUES / arity).next_power_of_two();
    let share = rows.div_ceil(rayon::current_num_threads()).next_multiple_of(size).max(size);
    let run_share = |start: usize| {
        let (mut state, end, mut results) = (state(), rows.min(start + share), Vec::new());
        for first in (start..end).step_by(size) {
            embed::go_on(link)?;
            results.extend(run(&mut state, first..end.min(first + size))?);
        }
        Ok(results)
    };
    let shares: Vec<Result<_, Error>> = (0..rows).into_par_iter().step_by(share).map(run_share).collect();
    Ok(shares.into_iter().collect::<Result<Vec<_>, _>>()?.concat())
}
