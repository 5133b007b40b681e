//! JUnit XML, which CI systems show as a list of tests.

use std::fmt;

use crate::escape::markup;

/// How a test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It passed.
    Passed,
    /// It failed, for this reason.
    Failed(String),
    /// It has no verdict, for this reason.
    Skipped(String),
}

/// One test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// Its name, which no other test of the suite has.
    pub name: String,
    /// How it ended.
    pub outcome: Outcome,
}

/// A list of tests. Its `Display` is the XML document.
#[derive(Clone, Debug, Default)]
pub struct Suite {
    /// Its name.
    pub name: String,
    /// Names and values that describe the run.
    pub properties: Vec<(String, String)>,
    /// The tests.
    pub tests: Vec<Test>,
    /// How long they took.
    pub seconds: f64,
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count =
            |wanted: fn(&Outcome) -> bool| self.tests.iter().filter(|test| wanted(&test.outcome)).count();
        let name = markup(&self.name);
        let totals = format!(
            r#"name="{name}" tests="{}" failures="{}" errors="0" skipped="{}" time="{:.3}""#,
            self.tests.len(),
            count(|outcome| matches!(outcome, Outcome::Failed(_))),
            count(|outcome| matches!(outcome, Outcome::Skipped(_))),
            self.seconds
        );
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, "<testsuites {totals}>\n  <testsuite {totals}>\n    <properties>")?;
        for (key, value) in &self.properties {
            writeln!(f, r#"      <property name="{}" value="{}"/>"#, markup(key), markup(value))?;
        }
        writeln!(f, "    </properties>")?;
        for test in &self.tests {
            write!(f, r#"    <testcase classname="{name}" name="{}""#, markup(&test.name))?;
            match &test.outcome {
                Outcome::Passed => writeln!(f, "/>"),
                Outcome::Failed(why) => {
                    writeln!(f, r#"><failure message="{0}">{0}</failure></testcase>"#, markup(why))
                }
                Outcome::Skipped(why) => writeln!(f, r#"><skipped message="{}"/></testcase>"#, markup(why)),
            }?;
        }
        writeln!(f, "  </testsuite>\n</testsuites>")
    }
}
