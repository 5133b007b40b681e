//! What names stand for.

use std::collections::HashMap;

use halfway_program::graph::ExprId;

use super::Translator;
use super::flow::Path;
use super::place::Place;
use crate::c::ast::Name;
use crate::c::outline::unqualified;
use crate::c::types::{Ty, builtin_type};
use crate::c::unit::Unit;
use crate::diagnostic::{Fault, Result, nearest};

#[derive(Clone)]
pub(super) enum Binding {
    Variable(Place),
    /// An enumerator, or a template's parameter.
    Constant(ExprId),
    Type(Ty),
    /// A variable that is refused only if the kernel uses it.
    Unusable(Box<Fault>),
}

impl<'a> Translator<'a> {
    pub(super) fn bind(&mut self, name: &Name, binding: Binding) {
        if let Some(scope) = self.frame().scopes.last_mut() {
            scope.insert(name.clone(), binding);
        }
    }

    /// Runs `work` in a block of its own.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let alive = self.alive.len();
        self.frame().scopes.push(HashMap::new());
        let result = work(self);
        self.frame().scopes.pop();
        self.release(alive);
        result
    }

    /// Runs `work` as if every input got here: static data is the same on all paths.
    pub(super) fn on_all_paths<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let path = self.state.path;
        self.set_path(Some(Path::ROOT));
        let result = work(self);
        self.set_path(path);
        result
    }

    /// The top-level items of the current file that may declare `name`.
    pub(super) fn declaring(&mut self, name: &str) -> (&'a Unit, &'a [usize]) {
        let (unit, item) = (self.frame().unit, self.frame().item);
        (unit, unit.declaring(name, &unit.item(item).namespace))
    }

    pub(super) fn find(&mut self, name: &str) -> Result<Option<Binding>> {
        if let Some(binding) = self.frame().scopes.iter().rev().find_map(|scope| scope.get(name)) {
            return Ok(Some(binding.clone()));
        }
        for (unit, items) in [self.declaring(name), (self.prelude, self.prelude.declaring(name, ""))] {
            // A definition follows its `extern` declarations.
            for &item in items.iter().rev().filter(|&&item| unit.item(item).function.is_none()) {
                if let Some(binding) = self.global(unit, item, unqualified(name))? {
                    return Ok(Some(binding));
                }
            }
        }
        Ok(builtin_type(name).map(Binding::Type))
    }

    /// What a top-level declaration binds `name` to. It is run on first use.
    fn global(&mut self, unit: &'a Unit, item: usize, name: &str) -> Result<Option<Binding>> {
        let key = (std::ptr::eq(unit, self.prelude), item);
        let running = self.frames.iter().any(|frame| std::ptr::eq(frame.unit, unit) && frame.item == item);
        if !running && !self.globals.contains_key(&key) {
            let declaration = unit.declaration(item)?;
            let bindings = self.in_frame(unit, item, HashMap::new(), |this| {
                this.on_all_paths(|this| {
                    this.at(unit.item(item).span, |this| this.declare(declaration, true))
                })?;
                Ok(this.frame().scopes.pop().unwrap_or_default())
            })?;
            self.globals.insert(key, bindings);
        }
        Ok(self.globals.get(&key).and_then(|bindings| bindings.get(name)).cloned())
    }

    /// Refuses a name that is not declared, with the likeliest remedy.
    pub(super) fn refuse_unknown<T>(
        &self,
        what: &str,
        name: &str,
        library: &[String],
        remedy: &str,
    ) -> Result<T> {
        let locals = self.frames.last().into_iter().flat_map(|frame| &frame.scopes).flat_map(HashMap::keys);
        let own = locals.chain(self.unit.outline.declared.keys()).map(|name| &**name);
        let remedy = match (
            nearest(name, own.chain(library.iter().map(String::as_str))),
            self.unit.own_headers.first(),
        ) {
            (Some(near), _) => format!("did you mean `{near}`? If not, {remedy}"),
            (None, Some(header)) => {
                format!("{header} is not read, so paste what the kernel needs from it into this file")
            }
            (None, None) => remedy.to_owned(),
        };
        self.refuse(format!("unknown {what} `{name}`"), remedy)
    }
}
