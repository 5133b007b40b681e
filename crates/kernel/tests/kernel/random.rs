//! Seeded random C functions. Brackets are left out at random, so precedence is tested too.

use fastrand::Rng;

const FLOATS: &[&str] = &["float", "double", "long double"];
const INTEGERS: &[&str] = &["int", "unsigned", "short", "uint8_t", "long", "uint64_t", "bool"];

/// A file of `count` functions, and a kernel that picks one by its first argument.
pub fn file(seed: u64, count: usize) -> String {
    let mut writer = Writer { rng: Rng::with_seed(seed), loops: 0 };
    let mut text = "static const float table[4] = {0.1f, -3, 1e-3, 7.5f};\n".to_owned();
    let mut cases = String::new();
    for at in 0..count {
        let [x, y, result] = [(); 3].map(|()| writer.pick(FLOATS));
        let (i, j) = (writer.pick(INTEGERS), writer.pick(&INTEGERS[..6]));
        let (body, last) = (writer.block(3), writer.float(3));
        text += &format!(
            "{result} f{at}(float a, double b, int n) {{ {x} x = a; {y} y = b; {i} i = n; {j} j = 3; {body} return {last}; }}\n"
        );
        cases += &format!("case {at}: return f{at}(a, b, n);\n");
    }
    text + &format!(
        "double pick(uint8_t which, float a, double b, int n) {{ switch (which % {count}) {{ {cases} }} return 0; }}\n"
    )
}

struct Writer {
    rng: Rng,
    loops: usize,
}

impl Writer {
    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// An expression that may have any type. No sum has a zero constant, which GCC folds wrongly.
    fn float(&mut self, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else {
            return self
                .pick(&["a", "b", "x", "y", "x", "y", "0.1", "1.5f", "3", "1e-3f", "0x1.8p3", "0.7L", "j"])
                .into();
        };
        let (x, y) = (self.float(below), self.float(below));
        match self.rng.u8(..12) {
            0..4 => format!("{x} {} {y}", self.pick(&["+", "-", "*"])),
            4..6 => format!("(a - ({x})) {} ({y} + b)", self.pick(&["+", "-", "*", "/"])),
            6 => format!("({}) - {x}", self.pick(FLOATS)),
            7 => format!("({} ? {x} : {y})", self.truth(below)),
            8 => format!(
                "{}(a * ({x}))",
                self.pick(&["sqrt", "sqrtf", "fabs", "floorf", "rint", "truncl", "roundf"])
            ),
            9 => format!("{}(x, {x}, {y})", self.pick(&["fma", "fmaf"])),
            10 => format!("table[({}) & 3]", self.integer(below)),
            _ => format!("x * ({})", self.integer(below)),
        }
    }

    fn integer(&mut self, depth: u32) -> String {
        let Some(below) = depth.checked_sub(1) else {
            return self.pick(&["n", "i", "j", "i", "j", "1", "7", "255u", "0x80000000", "100000L"]).into();
        };
        let (i, j) = (self.integer(below), self.integer(below));
        match self.rng.u8(..10) {
            0..4 => format!("{i} {} {j}", self.pick(&["+", "-", "*", "&", "|", "^"])),
            4 => format!("({i}) {} (({j}) | 1)", self.pick(&["/", "%"])),
            5 => format!("(({i}) {} (({j}) & 15))", self.pick(&["<<", ">>"])),
            6 => format!("{} {i}", self.pick(&["-", "~", "!"])),
            7 => format!("({})({i})", self.pick(INTEGERS)),
            8 => format!("(int)({})", self.float(below)),
            _ => format!("({})", self.truth(below)),
        }
    }

    fn truth(&mut self, depth: u32) -> String {
        let order = self.pick(&["<", "<=", ">", ">=", "==", "!=", "<", ">"]);
        match self.rng.u8(..if depth == 0 { 2 } else { 4 }) {
            0 => format!("{} {order} ({})", self.float(depth), self.float(depth)),
            1 => format!("{} {order} {}", self.integer(depth), self.integer(depth)),
            _ => format!("{} {} {}", self.truth(depth - 1), self.pick(&["&&", "||"]), self.truth(depth - 1)),
        }
    }

    fn block(&mut self, depth: u32) -> String {
        format!("{{ {} }}", (0..self.rng.u8(1..4)).map(|_| self.statement(depth)).collect::<String>())
    }

    fn statement(&mut self, depth: u32) -> String {
        match self.rng.u8(..if depth == 0 { 6 } else { 10 }) {
            0..3 => format!(
                "{} {} {};",
                self.pick(&["x", "y", "a"]),
                self.pick(&["=", "+=", "-=", "*="]),
                self.float(2)
            ),
            3 => format!(
                "{} {} {};",
                self.pick(&["i", "j"]),
                self.pick(&["=", "+=", "^=", "*=", "&="]),
                self.integer(2)
            ),
            4 => self.pick(&["j++;", "--j;", "x++;", "y = -j--;"]).into(),
            5 if self.loops > 0 => format!("if ({}) {};", self.truth(0), self.pick(&["break", "continue"])),
            5 => format!("if ({}) return {};", self.truth(1), self.float(2)),
            6 => format!("if ({}) {} else {}", self.truth(1), self.block(depth - 1), self.block(depth - 1)),
            7 => format!("if ({}) {{ {} return {}; }}", self.truth(0), self.block(depth - 1), self.float(1)),
            8 => format!(
                "switch (j & 3) {{ case 0: {} default: {} break; case 2: {} }}",
                self.block(0),
                self.block(0),
                self.block(0)
            ),
            _ => {
                self.loops += 1;
                let body = self.block(depth - 1);
                self.loops -= 1;
                format!(
                    "for (int k = 0; k < 3{}; k++) {{ x += k + 1; {body} }}",
                    self.pick(&["", " && x < y"])
                )
            }
        }
    }
}
