//! Generates `docs/ops.md` from the op tables.

use std::fs;

use super::framework::{Op, Table, catalogue};
use super::legacy;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/ops.md");
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --lib manual";

/// The names of the ops that pass a test, each with its synonyms.
fn names(ops: &[Op], keep: impl Fn(&Op) -> bool) -> String {
    let name = |op: &Op| match op.synonyms {
        [] => format!("`{}`", op.name),
        synonyms => format!("`{}` ({})", op.name, synonyms.join(", ")),
    };
    ops.iter().filter(|op| keep(op)).map(name).collect::<Vec<_>>().join(", ")
}

/// A row for each table.
fn custom_table() -> String {
    let row = |Table { module, ops }: &Table| {
        let lists = [
            ("", names(ops, |op| !op.body.runs_on_host() && !op.body.is_refused())),
            ("**On the host:** ", names(ops, |op| op.body.runs_on_host())),
            ("**Refused:** ", names(ops, |op| op.body.is_refused())),
        ];
        let filled = lists.iter().filter(|(_, list)| !list.is_empty());
        let cell: Vec<_> = filled.map(|(label, list)| format!("{label}{list}")).collect();
        let path: Vec<_> = module.split("::").skip(2).collect();
        format!("| {} | {} |\n", path.join("/"), cell.join("<br>"))
    };
    "| Under `src/ops` | Ops |\n|---|---|\n".to_owned() + &catalogue::tables().into_iter().map(row).collect::<String>()
}

fn legacy_table() -> String {
    let listing = legacy::listing();
    let ops: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
    let row = |family: &[(&str, &str)]| {
        let numbered_names: Vec<_> = family.iter().map(|&(_, numbered_name)| numbered_name).collect();
        format!("| {} | {} |\n", family[0].0.replace('_', " "), numbered_names.join(", "))
    };
    "| Family | Numbers and names |\n|---|---|\n".to_owned()
        + &ops.chunk_by(|one, next| one.0 == next.0).map(row).collect::<String>()
}

fn page() -> String {
    format!(
        "# Ops

This page is generated from the op tables, by `{REGENERATE}`.

An op runs on the GPU unless its row says otherwise. One that runs on the host downloads its inputs, and so waits for
the GPU. One that is refused throws when it is run; [Compatibility](compatibility.md) says why. Synonyms are in
parentheses. Names that start with `rs_` are this library's own.

## Ops that stay far from their floor

[`scripts/bench ops`](performance.md#finding-slow-ops) compares each op's time with that of moving its arrays once,
or of its multiplications. An op should take at most five times that floor, or else twice PyTorch's time. Recurrent layers,
CTC and the factorisations mostly meet only the second bound, since each time step or column needs the one before.
These meet neither, or PyTorch has nothing to compare them with:

| Ops | Why |
|---|---|
| Plain recurrent layers and GRUs of a few units, over thousands of steps | Each step needs the one before, and cuDNN's steps are shorter. |
| `ctc_beam` | Each choice depends on all earlier ones. It runs on the host. |
| `eig` and `sqrtm` | The QR iteration is sequential. It runs on the host. |
| `betainc` | Each element is a continued fraction, whose steps depend on each other. Beyond small parameters they are in DOUBLE. |
| Binomial draws of many trials | A seed gives the CPU backend's values, so each trial is a draw. |
| `DataSet.shuffle` | Its `java.util.Random` gives one draw after another, and a seed must give ND4J's order. |
| `Evaluation.eval` | A loop in ND4J's own Java updates a map for each example and class in turn. |
| `RegressionEvaluation.eval` of thousands of columns | On a new instance, a loop in ND4J's own Java names each column in turn. |
| String ops and `barnes_symmetrized` | Their results are lists of varying lengths, which the host builds. |

## Custom ops

{}
## Legacy ops

{}",
        custom_table(),
        legacy_table()
    )
}

#[test]
fn the_page_is_current() {
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    // A Windows checkout may have changed the line ends.
    let written = fs::read_to_string(PAGE).unwrap_or_default();
    assert!(written.lines().eq(page().lines()), "docs/ops.md is stale. Run: {REGENERATE}");
}
