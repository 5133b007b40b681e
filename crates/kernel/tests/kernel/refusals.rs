//! Bad input gets a message, and never a panic or a stack overflow.

use fastrand::Rng;
use halfway_kernel::Kernel;

use crate::{scale, try_program};

#[test]
fn a_refusal_shows_the_line_and_a_remedy() {
    let error = try_program("k.c", "float f(float x) {\n    return sqrtff(x) + 1;\n}\n").unwrap_err();
    let expected = "unknown function `sqrtff`\n  --> k.c:2:12\n  |\n2 |     return sqrtff(x) + 1;\n  |            ^^^^^^^^^\n";
    assert!(error.to_string().starts_with(expected), "{error}");
    assert!(error.remedy().contains("did you mean `sqrtf`"), "{error}");
}

#[test]
fn each_fault_is_named_on_its_line() {
    let mut wrong = Vec::new();
    for (line, cause) in [
        ("return x +;", "syntax error"),
        ("float y = x", "syntax error"),
        ("return (x;", "never closed"),
        ("return x − 1;", "U+2212"),
        ("return 1f;", "not a number"),
        ("return 1e9999999;", "limit of 100000"),
        ("return y;", "unknown name `y`"),
        ("quad y = x;", "unknown type `quad`"),
        ("return (quad)x;", "unknown type `quad`"),
        ("return x % 2;", "needs integers"),
        ("return fmaf(x, x);", "takes 3"),
        ("while (x > 1) x /= 2;", "trip count"),
        ("for (;;) {}", "limit"),
        ("return f(x - 1);", "limit"),
        ("printf(\"%f\", x);", "`printf` is not supported"),
        ("asm(\"nop\");", "`asm` is not supported"),
        ("again: if (x-- > 0) goto again;", "backward"),
        ("static float sum = 0; sum += x;", "cannot change"),
        ("float y; return y;", "before it is given a value"),
        ("float t[2] = {1, 2}; return t[2];", "outside this array"),
        ("float t[2] = {1, 2, 3};", "too many values"),
        ("float t[1000000000];", "limit"),
        ("double y = *(double *)&x;", "wider"),
        ("long y; memcpy(&y, &x, 8);", "more than this variable holds"),
        ("float *p = 0;", "cannot be converted"),
        ("auto g = [](float y) { return y; };", "lambda"),
        ("return x + threadIdx.x;", "threadIdx"),
        ("#error no", "#error"),
        ("/* open", "never closed"),
    ] {
        let source =
            format!("float helper(float x) {{ return x; }}\nfloat f(float x) {{\n{line}\nreturn x;\n}}");
        match try_program("k.cu", &source) {
            Err(error) if error.message().contains(cause) && error.line() == Some(3) => {}
            other => wrong.push(format!("{line}: {:?}", other.err())),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_broken_header_is_not_passed_over_for_a_helper() {
    for header in [
        "float f(float x",
        "float f(float x float y)",
        "float f(float x,)",
        "flot f(float x)",
        "float f(flot x)",
    ] {
        let source = format!("float helper(float x) {{ return x; }}\n{header} {{ return helper(x); }}");
        assert_eq!(try_program("k.c", &source).err().and_then(|error| error.line()), Some(2), "{header}");
    }
}

#[test]
fn a_global_that_other_code_may_change_is_refused() {
    let source = "float scale = 2; float f(float x) { return x * scale; } int main() { scale = 3; }";
    assert!(try_program("k.c", source).unwrap_err().message().contains("not `const`"));
}

#[test]
fn every_limit_holds_on_a_small_stack() {
    let body = |text: String| format!("float f(float x) {{ {text} }}");
    let chain = |each: fn(usize) -> String, count| (1..count).map(each).collect::<String>();
    let sources = [
        body(format!("return {}x{};", "(".repeat(50_000), ")".repeat(50_000))),
        body(format!("return {}x;", "- ".repeat(10_000))),
        body(format!("return {}x;", "x + ".repeat(10_000))),
        body(format!("{}return x;", "if (x) ".repeat(5_000))),
        body("for (int i = 0; i < 1000000000; i++) x *= x; return x;".into()),
        body(" ".repeat(5 << 20)),
        body("x += 1e99999;".repeat(10_000)),
        chain(|n| format!("#define M{n} M{0} + M{0}\n", n - 1), 60) + &body("return M59;".into()),
        format!("#define F(x) x\n{}", body(format!("return {}x{};", "F(".repeat(5_000), ")".repeat(5_000)))),
        chain(|n| format!("float g{n}(float x) {{ return g{0}(x) + g{0}(x); }}\n", n - 1), 60)
            + "float g0(float *x);",
        chain(|n| format!("const float c{n} = c{};\n", n - 1), 3_000) + &body("return c2999;".into()),
    ];
    for mut source in sources {
        source = source.replace("g0(x)", "x");
        let refuse = move || try_program("k.c", &source).unwrap_err();
        let error = std::thread::Builder::new().stack_size(256 << 10).spawn(refuse).unwrap().join().unwrap();
        assert!(error.message().contains("limit") && error.to_string().len() < 2_000, "{error}");
    }
}

#[test]
fn mutated_sources_never_panic() {
    let samples = [
        ("k.c", include_str!("fixtures/features.c")),
        ("k.cu", include_str!("fixtures/features.cu")),
        ("k.fpcore", include_str!("fixtures/cores.fpcore")),
    ];
    let mut accepted = 0;
    for seed in 0..300 * scale() {
        let (mut rng, (file_name, sample)) = (Rng::with_seed(seed), samples[seed as usize % 3]);
        let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let mut pieces: Vec<_> = sample.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b)).collect();
        for _ in 0..rng.u8(1..4) {
            let (at, from) = (rng.usize(..pieces.len()), rng.usize(..pieces.len()));
            let alike = pieces[from..].iter().find(|piece| is_word(&piece[0]) == is_word(&pieces[at][0]));
            match rng.u8(..8) {
                0 => drop(pieces.remove(at)),
                1 => pieces.insert(at, pieces[from]),
                2 => {
                    pieces[at] =
                        [&b"0"[..], b"\xC3\xA9", b"4294967296", b"void", b"\\", b"'", b"##"][from % 7]
                }
                _ => pieces[at] = alike.unwrap_or(&pieces[from]),
            }
        }
        let source = String::from_utf8(pieces.concat()).unwrap();
        let outcome = std::panic::catch_unwind(|| {
            let _ = Kernel::from_source(file_name, &source, None).and_then(|kernel| kernel.spec(None));
            try_program(file_name, &source).is_ok()
        });
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("seed {seed} panics")));
    }
    assert!(accepted > 30 * scale());
}
