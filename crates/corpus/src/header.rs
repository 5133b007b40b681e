//! What was searched, and how.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use halfway_float::{MAX_INPUTS, Parameter, Rounding, Signature, Type};
use serde::{Deserialize, Serialize};

use crate::{Cases, Column, Source, source};

/// The number of cases that a search stores unless told otherwise.
pub const DEFAULT_KEEP: u64 = 1_000_000;

/// The setting that holds the fingerprint of the plan. As a setting, it also keeps the releases that have no
/// fingerprints from resuming such a corpus, or merging it with one of their own.
const PLAN: &str = "plan";

/// The provenance of a corpus.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// The release that wrote it.
    pub version: String,
    /// The command that found the cases: `sweep`, `hunt`, `hard`, `minimize`.
    pub method: String,
    /// Whether the method, run to its end, finds every case in the domain.
    pub exhaustive: bool,
    /// Whether the method may meet an input more than once. If so, and no case was dropped for `keep`, a
    /// reader's `disagreements` and `nonfinite` count the distinct cases.
    pub repeats: bool,
    /// The arguments and the result.
    #[serde(with = "signature")]
    pub signature: Signature,
    /// The kernel; none for a search of a formula's hard cases.
    pub kernel: Option<Source>,
    /// The kernel that is the reference, if one is.
    pub against_kernel: Option<Source>,
    /// What NVRTC made of the kernel for a device with `+nvrtc`, so that it can be replayed without NVRTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ptx: Option<String>,
    /// The same for the reference's device.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against_ptx: Option<String>,
    /// The spec as results print it, if one was used.
    pub spec: Option<String>,
    /// The spec as the command line gave it. Without one, the kernel's source determines the spec.
    pub written_spec: Option<String>,
    /// How the spec is rounded.
    #[serde(with = "rounding")]
    pub rounding: Rounding,
    /// The device that ran the kernel.
    pub on: String,
    /// `exact`, or the device that ran the reference.
    pub against: String,
    /// Whether NaNs with different bits disagree.
    pub nan_bits: bool,
    /// For each argument, ascending disjoint inclusive runs of bit patterns.
    pub domain: Vec<Vec<(u128, u128)>>,
    /// The domain as the command line gave it: `a=1..2`.
    pub ranges: Vec<String>,
    /// The weakest evidence that the result rests on.
    pub evidence: String,
    /// What else it rests on, one sentence each.
    pub assumptions: Vec<String>,
    /// All else that decides the result or the meaning of a chunk's number, named as its option is:
    /// `seed`, `bits`, `cflags`. Resuming and merging demand the same settings.
    pub settings: BTreeMap<String, String>,
    /// What is worth recording but may differ between shards and sittings: `engine`.
    pub remarks: BTreeMap<String, String>,
    /// The words of the command line. They are only ever shown.
    pub command: Vec<String>,
    /// The columns after the inputs.
    pub columns: Vec<Column>,
    /// How many cases are stored besides the worst; `None` for all.
    pub keep: Option<u64>,
}

/// One way in which two searches differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    /// What differs: `the device (--on)`.
    pub what: String,
    /// Its value in the one corpus.
    pub was: String,
    /// Its value in the other, or in the new command.
    pub now: String,
}

impl Difference {
    /// A difference, unless the two values are the same.
    pub fn between(what: &str, was: impl ToString, now: impl ToString) -> Option<Self> {
        let (was, now) = (was.to_string(), now.to_string());
        (was != now).then(|| Self { what: what.to_owned(), was, now })
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |text: &str| text.replace(char::is_control, " ");
        write!(f, "{} was `{}` and is now `{}`", shown(&self.what), shown(&self.was), shown(&self.now))
    }
}

impl Header {
    /// A header for `ieee` against `exact` on every input, with columns for both results.
    pub fn new(method: &str, signature: Signature) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            method: method.to_owned(),
            exhaustive: matches!(method, "sweep" | "hard"),
            repeats: method == "hunt",
            domain: signature.types().iter().map(|ty| vec![(0, ty.mask())]).collect(),
            signature,
            kernel: None,
            against_kernel: None,
            ptx: None,
            against_ptx: None,
            spec: None,
            written_spec: None,
            rounding: Rounding::NearestEven,
            on: "ieee".to_owned(),
            against: "exact".to_owned(),
            nan_bits: false,
            ranges: Vec::new(),
            evidence: "documented".to_owned(),
            assumptions: Vec::new(),
            settings: BTreeMap::new(),
            remarks: BTreeMap::new(),
            command: Vec::new(),
            columns: vec![Column::Got, Column::Want],
            keep: Some(DEFAULT_KEEP),
        }
    }

    /// An empty batch with this corpus's columns.
    pub fn cases(&self) -> Cases {
        Cases::new(self.signature.arity(), self.columns.as_slice().into())
    }

    /// Whether the corpus has this column.
    pub fn has(&self, column: Column) -> bool {
        self.columns.contains(&column)
    }

    /// The fingerprint of the programs, the reference and the chunks. Early releases recorded none.
    pub fn plan(&self) -> Option<&str> {
        self.settings.get(PLAN).map(String::as_str)
    }

    /// Records the fingerprint of the plan.
    pub fn set_plan(&mut self, fingerprint: String) {
        self.settings.insert(PLAN.to_owned(), fingerprint);
    }

    /// How the search that `other` describes differs from this one; empty if they are the same search.
    pub fn differences(&self, other: &Self) -> Vec<Difference> {
        let mut found = self.differences_in_request(other);
        if found.is_empty() {
            let [was, now] = [self, other].map(|header| header.plan().unwrap_or("not recorded"));
            found.extend(Difference::between("the plan that halfway makes of this command", was, now));
        }
        found
    }

    /// The differences other than in the plan, which follows from them.
    pub(crate) fn differences_in_request(&self, other: &Self) -> Vec<Difference> {
        let field = |what, of: &dyn Fn(&Self) -> String| Difference::between(what, of(self), of(other));
        let or_none = |text: Option<&String>| text.map_or("none".to_owned(), String::clone);
        let mut found = vec![
            field("the command", &|header| header.method.clone()),
            source::difference("the kernel", self.kernel.as_ref(), other.kernel.as_ref()),
            source::difference(
                "the reference kernel",
                self.against_kernel.as_ref(),
                other.against_kernel.as_ref(),
            ),
            field("the signature", &|header| header.signature.to_string()),
            field("the spec", &|header| or_none(header.spec.as_ref())),
            field("the rounding mode (--round)", &|header| header.rounding.to_string()),
            field("the device (--on)", &|header| header.on.clone()),
            field("the reference device (--against)", &|header| header.against.clone()),
            field("--nan-bits", &|header| header.nan_bits.to_string()),
            field("--keep", &|header| header.keep.map_or("all".to_owned(), |keep| keep.to_string())),
        ];
        if self.signature == other.signature {
            for (at, Parameter { name, .. }) in self.signature.parameters.iter().enumerate() {
                let what = format!("the range of {name}");
                found.push(Difference::between(&what, self.range_text(at), other.range_text(at)));
            }
        }
        // The rest often follows from the above, and would only bury the cause.
        if found.iter().all(Option::is_none) {
            // These two follow from a sweep's plan, and so may differ from those of a release that recorded none.
            let is_mixed = self.plan().is_some() != other.plan().is_some();
            let of_plan: &[&str] = if is_mixed { &[PLAN, "reductions", "chunk-size"] } else { &[PLAN] };
            let names = self
                .settings
                .keys()
                .chain(other.settings.keys())
                .filter(|name| !of_plan.contains(&name.as_str()));
            for name in names.collect::<BTreeSet<_>>() {
                let [was, now] = [self, other].map(|header| or_none(header.settings.get(name)));
                found.push(Difference::between(&format!("the setting `{name}`"), was, now));
            }
            let names =
                |header: &Self| header.columns.iter().map(|c| c.name()).collect::<Vec<_>>().join(", ");
            found.push(field("the list of columns", &names));
            found.push(field("being exhaustive", &|header| header.exhaustive.to_string()));
        }
        found.into_iter().flatten().collect()
    }

    /// The bit patterns that one argument takes: `0x3C00..=0x3FFF, 0x8000`.
    pub fn range_text(&self, argument: usize) -> String {
        let ty = self.signature.parameters[argument].ty;
        let run = |&(low, high): &(u128, u128)| {
            if low == high { ty.hex(low) } else { format!("{}..={}", ty.hex(low), ty.hex(high)) }
        };
        self.domain.get(argument).into_iter().flatten().map(run).collect::<Vec<_>>().join(", ")
    }

    /// Checks what the rest of the crate relies on.
    pub(crate) fn validate(&self) -> Result<(), String> {
        let types = self.signature.types();
        let runs_fit = |(runs, ty): (&Vec<(u128, u128)>, &Type)| {
            runs.iter().all(|&(low, high)| low <= high && high <= ty.mask())
                && runs.windows(2).all(|pair| pair[0].1 < pair[1].0)
        };
        if !(1..=MAX_INPUTS).contains(&types.len()) {
            Err(format!("a corpus has 1 to {MAX_INPUTS} arguments, not {}", types.len()))
        } else if self.columns.iter().collect::<BTreeSet<_>>().len() < self.columns.len() {
            Err("a column is named twice".to_owned())
        } else if self.domain.len() != types.len() || !self.domain.iter().zip(&types).all(runs_fit) {
            Err("the domain does not fit the arguments".to_owned())
        } else {
            Ok(())
        }
    }
}

mod signature {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Parameter, Signature, Type};

    #[derive(Serialize, Deserialize)]
    struct Names {
        arguments: Vec<(String, String)>,
        result: String,
    }

    pub(super) fn serialize<S: Serializer>(signature: &Signature, to: S) -> Result<S::Ok, S::Error> {
        let arguments = signature.parameters.iter().map(|p| (p.name.clone(), p.ty.to_string())).collect();
        Names { arguments, result: signature.result.to_string() }.serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Signature, D::Error> {
        let Names { arguments, result } = Names::deserialize(from)?;
        let ty = |name: &str| Type::from_name(name).ok_or_else(|| D::Error::custom("unknown type"));
        let parameters = arguments.into_iter().map(|(name, of)| Ok(Parameter { name, ty: ty(&of)? }));
        Ok(Signature { parameters: parameters.collect::<Result<_, D::Error>>()?, result: ty(&result)? })
    }
}

mod rounding {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Rounding;

    pub(super) fn serialize<S: Serializer>(rounding: &Rounding, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(rounding.name())
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Rounding, D::Error> {
        let name = String::deserialize(from)?;
        Rounding::from_name(&name).ok_or_else(|| D::Error::custom("unknown rounding mode"))
    }
}
