//! The spec as program nodes.

use halfway_program::{Builder, Id, Op, Program};

use crate::Oracle;

/// A result that a program computes in most lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fast {
    /// The result, wherever `undecided` is false.
    pub value: Id,
    /// A truth value: whether the lane must be settled by the scalar path.
    pub undecided: Id,
}

impl Oracle {
    /// Adds nodes that compute [`Oracle::value`] of `arguments`.
    ///
    /// A spec that is one IEEE operation becomes that one node. No node is an [`Op::Function`].
    pub fn fast(&self, builder: &mut Builder, arguments: &[Id]) -> Fast {
        match self.single() {
            Some(single) => {
                Fast { value: single.build(builder, arguments, self.env()), undecided: builder.truth(false) }
            }
            None => {
                Fast { value: builder.constant(self.signature().result, 0), undecided: builder.truth(true) }
            }
        }
    }

    /// Adds nodes that bound [`Oracle::ulp_error`] of `got` from below and from above, in binary64.
    pub fn fast_error(&self, builder: &mut Builder, _arguments: &[Id], _got: Id) -> (Id, Id) {
        (builder.float(0f64), builder.float(f64::INFINITY))
    }
}

/// Inlines `program` with each [`Op::Function`] replaced by its fast form.
pub fn expand_functions(builder: &mut Builder, program: &Program, arguments: &[Id]) -> Fast {
    let mut undecided = builder.truth(false);
    let new = builder.inline_with(program, arguments, |builder, _, node| match node.op {
        Op::Function(..) => {
            undecided = builder.truth(true);
            builder.constant(node.ty, 0)
        }
        _ => builder.add(node),
    });
    Fast { value: new[program.result().index()], undecided }
}
