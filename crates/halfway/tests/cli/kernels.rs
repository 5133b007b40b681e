//! Kernel files and the `host` device, from the command line.

use crate::support::{Scratch, has_tool, skipped};

#[test]
fn the_host_runs_what_no_model_can() {
    if !has_tool("cc") {
        return skipped("the host device, which needs a C compiler");
    }
    let scratch = Scratch::with("halve.c", "float halve(float x) { while (x > LIMIT) x /= 2; return x; }");
    scratch.run("eval halve.c 5 --on host --cflags -DLIMIT=1").success().stdout_has("0x3F200000");
    scratch.run("eval halve.c 5 --on host").refused("halve.c:1:");
    scratch.run("eval halve.c 5").refused("unknown name `LIMIT`");
}

#[test]
fn a_precondition_sets_the_domain() {
    let core = "(FPCore (x) :precision binary16 :pre (and (<= 1 x) (< x 2) (!= x 1.5)) (/ (* x 3) 3))";
    let sweep = Scratch::with("k.fpcore", core).run("sweep k.fpcore --json").success().stderr_has(":pre");
    assert_eq!(sweep.json()["inputs"], 1024);
}
