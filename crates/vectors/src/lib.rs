//! Minimising, importing and exporting test vectors, and the report.
