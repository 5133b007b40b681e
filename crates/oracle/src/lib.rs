//! The spec, correctly rounded, and its fast form.
