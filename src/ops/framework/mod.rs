//! What all custom ops share: the row that declares one, its arguments, and the kinds of body.

mod body;
mod call;
pub mod catalogue;
mod hash;
pub(super) mod shapes;

pub use body::{Body, Composed, Direct, Layouts, OnHost, Planned, Refused, Tensors, Unary, execute};
pub use call::Call;

use super::perform;
use crate::ensure;
use crate::error::Result;
use crate::{device, queue};

/// One custom op. The counts are the minimums that Java enforces; a negative one means any number.
pub struct Op {
    pub name: &'static str,
    pub synonyms: &'static [&'static str],
    pub inputs: i32,
    pub outputs: i32,
    pub allows_in_place: bool,
    pub floats: i32,
    pub ints: i32,
    pub body: &'static dyn Body,
}

/// The ops of one file. Each table adds itself to the catalogue when the library loads, so there is no list of them.
pub struct Table {
    /// The path of the module that declares it.
    pub module: &'static str,
    pub ops: &'static [Op],
}

inventory::collect!(Table);

/// Declares a file's table. A row is
/// `"name" | "synonym": inputs -> outputs, in_place, floats N, ints N => body;`
/// and leaves out whichever of `in_place`, `floats` and `ints` it does not have.
macro_rules! ops {
    ($(
        $name:literal $(| $synonym:literal)*: $inputs:literal -> $outputs:literal
        $(, in_place $($in_place:lifetime)?)? $(, floats $floats:literal)? $(, ints $ints:literal)? => $body:expr;
    )*) => {
        static OPS: &[$crate::ops::framework::Op] = &[$($crate::ops::framework::Op {
            name: $name,
            synonyms: &[$($synonym),*],
            inputs: $inputs,
            outputs: $outputs,
            // The lifetime is never written: a repetition just needs a variable to follow.
            allows_in_place: false $($($in_place)? | true)?,
            floats: 0 $(+ $floats)?,
            ints: 0 $(+ $ints)?,
            body: &$body,
        }),*];
        inventory::submit!($crate::ops::framework::Table { module: module_path!(), ops: OPS });
    };
}
pub(super) use ops;

impl Op {
    pub fn output_shapes(&self, call: &Call) -> Result<Layouts> {
        // A shape function may compute, which it cannot do with an input that has no memory.
        let has_meta = call.inputs.iter().any(|input| input.storage().is_meta());
        let shapes = || if has_meta { queue::dry_run::run(|| self.body.shapes(call)) } else { self.body.shapes(call) };
        let layouts = self.check_inputs(call).and_then(|()| queue::scope(device::current()?, |_| shapes()));
        let checked = layouts.and_then(|layouts| {
            layouts.iter().try_for_each(|layout| layout.checked_bytes().map(drop))?;
            Ok(layouts)
        });
        checked.map_err(|error| error.within(self.name))
    }

    pub fn execute(&self, call: &Call) -> Result<()> {
        perform(self.name, || {
            self.check_inputs(call)?;
            // Java marks every output's device side as current afterwards, whether or not the op wrote it.
            call.outputs.iter().try_for_each(|output| output.storage().sync_to_device())?;
            self.body.execute(call)
        })
    }

    /// Java does not check on every path. Arguments are checked where they are read, since many have defaults.
    fn check_inputs(&self, call: &Call) -> Result<()> {
        let count = call.inputs.len();
        ensure!(count as i64 >= self.inputs.into(), "needs at least {} inputs, but got {count}", self.inputs);
        call.inputs.iter().try_for_each(|input| call.check_if_empty(input))
    }
}
