//! Legacy ops: those that Java finds by family and number. The names are ND4J's.

pub mod binary;
pub mod distances;
pub mod random;
pub mod reductions;
pub mod transforms;

use std::borrow::Cow;

use super::perform;
use crate::array::{Layout, Order, Scalar, Tensor};
use crate::error::Result;
use crate::{ensure, invalid};

pub struct Table<Body: 'static> {
    family: &'static str,
    rows: &'static [Row<Body>],
}

struct Row<Body> {
    number: i32,
    name: &'static str,
    /// How many extra arguments the op cannot do without.
    extras: usize,
    /// Whether the last of those is the number of a condition.
    has_condition: bool,
    body: Body,
}

/// Declares a family's table. A row is `number Name => body;`, or `number Name(extras) => body;`. If the last extra
/// argument is the number of a condition, it is `number Name(extras, condition) => body;`.
macro_rules! table {
    (@is condition) => { true };
    ($table:ident $family:literal: $body:ty {
        $($number:literal $name:ident $(($count:literal $(, $last:ident)?))? => $row:expr;)*
    }) => {
        pub static $table: $crate::ops::legacy::Table<$body> = $crate::ops::legacy::Table {
            family: $family,
            rows: &[$($crate::ops::legacy::Row {
                number: $number,
                name: stringify!($name),
                extras: 0 $(+ $count)?,
                has_condition: false $($(|| table!(@is $last))?)?,
                body: $row,
            }),*],
        };
    };
}
use table;

impl<Body> Table<Body> {
    fn run(&self, number: i32, extras: &[Scalar], with: impl FnOnce(&Body) -> Result<()>) -> Result<()> {
        let row = self.rows.iter().find(|row| row.number == number);
        let row = row.ok_or_else(|| invalid!("there is no legacy op {number} in the family {}", self.family))?;
        perform(row.name, || {
            ensure!(extras.len() >= row.extras, "needs {} extra arguments, but got {}", row.extras, extras.len());
            if row.has_condition {
                check_condition(extras[row.extras - 1].to())?;
            }
            with(&row.body)
        })
    }

    fn listing(&self) -> String {
        self.rows.iter().map(|row| format!("{} {} {}\n", self.family, row.number, row.name)).collect()
    }
}

/// ND4J numbers its simple conditions from 0 to 15. `And`, `Or` and `Not` are all -1, and send nothing else.
pub fn check_condition(number: i64) -> Result<()> {
    ensure!(number != -1, "cannot take a compound condition here: pass it to cond(), and use the mask that it gives");
    ensure!((0..=15).contains(&number), "the number of the condition must be from 0 to 15, but is {number}");
    Ok(())
}

/// Every legacy op, as lines of `family number name`.
pub fn listing() -> String {
    use {binary::*, reductions::*, transforms::*};
    let elementwise = [
        &STRICT,
        &SAME,
        &ANY,
        &FLOAT,
        &BOOL,
        &PAIRWISE,
        &PAIRWISE_BOOL,
        &SCALAR,
        &SCALAR_BOOL,
        &BROADCAST,
        &BROADCAST_BOOL,
    ];
    let reductions = [&REDUCE_SAME, &REDUCE_FLOAT, &REDUCE_BOOL, &REDUCE_LONG, &INDEX_REDUCE, &SUMMARY_STATS];
    let others = [distances::REDUCE3.listing(), random::RANDOM.listing()];
    elementwise.map(Table::listing).into_iter().chain(reductions.map(Table::listing)).chain(others).collect()
}

/// `array` in the shape of `model`. Legacy ops pair elements by position, so only the lengths must agree. Positions
/// count in c order, or in memory if both are contiguous in f order.
fn conformed<'a>(array: &'a Tensor, model: &Layout) -> Result<Cow<'a, Tensor>> {
    if array.shape == model.shape {
        return Ok(Cow::Borrowed(array));
    }
    ensure!(array.len() == model.len(), "the operands' lengths must be equal, but they are {array} and {model}");
    if [array.layout(), model].into_iter().all(is_in_f_order) {
        let reversed: Vec<_> = model.shape.iter().rev().copied().collect();
        return Ok(Cow::Owned(array.transpose().reshape(&reversed)?.transpose()));
    }
    array.reshape(&model.shape).map(Cow::Owned)
}

fn is_in_f_order(layout: &Layout) -> bool {
    layout.order == Order::F && layout.is_contiguous(Order::F)
}

/// `array` spread over `axes` of `model`, with size 1 on the others, so that it broadcasts.
fn spread(array: &Tensor, model: &Layout, axes: &[usize]) -> Result<Tensor> {
    let shape = model.reduced_shape(&model.other_axes(axes), true);
    let length: usize = shape.iter().product();
    ensure!(array.len() == length, "axes {axes:?} of {model} need an operand of length {length}, but it is {array}");
    array.reshape(&shape)
}
