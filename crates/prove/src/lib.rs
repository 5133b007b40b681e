//! Error analysis and its closure by search.
