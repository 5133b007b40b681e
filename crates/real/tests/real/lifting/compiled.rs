//! What compilers make of C.

#[path = "../../../../model-cpu/tests/models/random/generate.rs"]
mod generate;

use std::path::{Path, PathBuf};

use fastrand::Rng;
use halfway_float::{Float, Format, IntType, Rounding, Signature, Type};
use halfway_program::{Op, Program};
use halfway_real::Library;
use tempfile::TempDir;

use super::{build, check_whole, compare, open, scaled};
use crate::{has_tool, shared_library};

/// Mostly numbers of like sizes; some special, short or scattered.
fn number(rng: &mut Rng, format: Format) -> u128 {
    let top = format.top_exponent_field();
    let field = match rng.u8(..12) {
        0 => rng.choice([0, 1, top - 1, top]).unwrap(),
        1 => rng.u32(..top),
        _ => (format.bias() + rng.i32(-3..6)) as u32,
    };
    let zeros = if rng.u8(..4) == 0 { rng.u32(..=format.fraction_bits()) } else { 0 };
    Float::from_fields(format, rng.bool(), field, rng.u128(..) << zeros & format.fraction_mask()).bits()
}

fn rows(signature: &Signature, count: usize) -> Vec<Vec<u128>> {
    let mut rng = Rng::with_seed(64);
    let mut value = |ty: Type| match ty {
        Type::Float(format) => number(&mut rng, format),
        Type::Int(int) => int.wrap(if rng.bool() { rng.i128(-4..5) } else { rng.i128(-300..300) }),
    };
    (0..count).map(|_| signature.types().into_iter().map(&mut value).collect()).collect()
}

fn compilers() -> impl Iterator<Item = &'static str> {
    ["gcc", "clang"].into_iter().filter(|name| has_tool(name))
}

fn two_doubles() -> Signature {
    Signature::of(&[Type::F64; 2], Type::F64)
}

fn idioms(folder: &TempDir, compiler: &str, level: &str) -> PathBuf {
    let library = folder.path().join(format!("{compiler}{level}.so"));
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/real/lifting/idioms.c");
    build(compiler, &[level, "-fstack-protector-strong"], &file, &library);
    library
}

#[test]
fn seeded_kernels_agree_with_their_native_code() {
    let has_fma = std::arch::is_x86_feature_detected!("avx2") && std::arch::is_x86_feature_detected!("fma");
    let wide = if has_fma { "-march=x86-64-v3" } else { "-march=x86-64" };
    let builds =
        [&["-O0"][..], &["-O2"], &["-O3", wide], &["-O2", "-ffast-math"], &["-O3", "-ffast-math", wide]];
    let (folder, count, mut failures) = (tempfile::tempdir().unwrap(), scaled(12), Vec::new());
    for (at, (compiler, flags)) in (0..).zip(compilers().flat_map(|name| builds.map(|flags| (name, flags)))) {
        let cases: Vec<_> = (at * count..(at + 1) * count).map(|seed| generate::case(seed, false)).collect();
        let (file, library) = (folder.path().join("kernels.c"), folder.path().join(format!("{at}.so")));
        let sources: String = cases.iter().map(|case| case.source.as_str()).collect();
        std::fs::write(&file, [generate::includes(false), &sources].concat()).unwrap();
        build(compiler, flags, &file, &library);
        for case in cases {
            let ty = if case.is_double { Type::F64 } else { Type::F32 };
            let signature = Signature::of(&[ty, ty, ty, ty, IntType::I32.into()], ty);
            let outcome = check_whole(&open(&library, &case.name, &signature), &rows(&signature, 200));
            failures.extend(outcome.err().map(|why| format!("{compiler} {flags:?} {why}\n{}", case.source)));
        }
    }
    assert!(failures.is_empty(), "{} fail:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn the_idioms_of_real_code_are_read_whole() {
    let (folder, rows, mut failures) = (tempfile::tempdir().unwrap(), rows(&two_doubles(), 400), Vec::new());
    let readable = include_str!("idioms.c").split("/* These cannot").next().unwrap();
    let names: Vec<_> =
        readable.lines().filter_map(|line| line.strip_prefix("double ")?.split('(').next()).collect();
    assert!(names.len() > 10);
    for (compiler, level) in compilers().flat_map(|name| [(name, "-O0"), (name, "-O2")]) {
        let library = idioms(&folder, compiler, level);
        for name in &names {
            let outcome = check_whole(&open(&library, name, &two_doubles()), &rows);
            failures.extend(outcome.err().map(|why| format!("{name} from {compiler} {level}: {why}")));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn what_cannot_be_followed_is_a_condition_that_names_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let library = idioms(&folder, "cc", "-O2");
    let causes = [
        ("counter", "a variable that the code changes"),
        ("flags", "the exception flags"),
        ("endless", "more than 66 rounds"),
        ("endless_by_jumps", "more than"),
        ("unknown_instruction", "`rdtsc` at cc-O2.so+0x"),
        ("wild_jump", "an address that cannot be worked out"),
        ("wild_load", "lies in no known table"),
    ];
    for (name, cause) in causes {
        let program = open(&library, name, &two_doubles()).lift().unwrap();
        let [negative, two] = [-1f64, 2f64].map(|x| u128::from(x.to_bits()));
        assert_eq!(program.evaluate(&[two, negative]), Ok(negative), "{name}");
        let message = program.evaluate(&[negative, two]).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains(".so+0x"), "{name}: {message}");
    }
    for (name, cause) in [("system_call", "`syscall` at cc-O2.so+0x"), ("third_argument", "never set")] {
        let message = open(&library, name, &two_doubles()).lift().unwrap_err().to_string();
        assert!(message.contains(cause), "{name}: {message}");
    }
}

#[test]
fn a_global_variable_that_is_only_read_is_an_assumption() {
    let folder = tempfile::tempdir().unwrap();
    let library = idioms(&folder, "cc", "-O2");
    let assumptions = |name| open(&library, name, &two_doubles()).lift().unwrap().assumptions;
    assert!(assumptions("filled_on_first_use")[0].sentence().contains("global variables"));
    assert!(assumptions("bisection").is_empty());
}

#[test]
fn the_c_library_is_read_in_every_mode() {
    let unary = Signature::of(&[Type::F64], Type::F64);
    for (name, mode) in [
        ("exp", Rounding::Up),
        ("sin", Rounding::TowardZero),
        ("log", Rounding::Down),
        ("cbrt", Rounding::NearestEven),
    ] {
        let library = open(Path::new("libm.so.6"), name, &unary).with_rounding(mode).unwrap();
        let unread = compare(&library, &library.lift().unwrap(), &rows(&unary, 500));
        assert_eq!(unread, Ok(0), "{name}");
    }
}

#[test]
fn masks_and_blends_get_their_meaning_back() {
    let folder = tempfile::tempdir().unwrap();
    let source = "#include <emmintrin.h>
        double f(double x, double y) {
            __m128d a = _mm_set_sd(x), b = _mm_set_sd(y), sign = _mm_set_sd(-0.0), less = _mm_cmplt_sd(a, b);
            return _mm_cvtsd_f64(_mm_or_pd(_mm_and_pd(less, _mm_andnot_pd(sign, a)), _mm_andnot_pd(less, _mm_xor_pd(b, sign))));
        }";
    let library: Library = open(&shared_library(&folder, "blend", source), "f", &two_doubles());
    let program: Program = check_whole(&library, &rows(&two_doubles(), 100)).unwrap();
    let ops: Vec<_> = program.nodes()[2..].iter().map(|node| &node.op).collect();
    assert_eq!(ops.len(), 4, "{program}");
    assert!([Op::Abs, Op::Negate, Op::Select].iter().all(|op| ops.contains(&op)), "{program}");
}
