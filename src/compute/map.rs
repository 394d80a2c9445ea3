//! Elementwise ops with broadcasting.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::activation_reuse;
use super::copy::arranged_for;
use super::formula::{Domain, Formula, Identity, InBand};
use super::iter_space::IterSpace;
use super::launch::{Launch, common_type, copy_if_partially_overlapping, parameters};
use super::mixed;
use super::random::Generator;
use crate::abi::common::{Array, Type, VEC_SIZE};
use crate::abi::fused::COPY;
use crate::abi::map::{MAP_INPUTS, MAP_PARAMETERS, MapArgs};
use crate::array::{DType, Layout, Order, Scalar, Shape, Strides, Tensor, broadcast_shapes};
use crate::device::Grid;
use crate::ensure;
use crate::error::Result;
use crate::queue::{self, Input, Mode, Queue, View};

/// From this size on, an input that runs across the output is transposed first. Smaller ones stay in the L2 cache.
const MIN_TRANSPOSED_FIRST: usize = 1 << 21;

#[derive(Clone, Copy)]
pub enum Operand<'a> {
    Tensor(&'a Tensor),
    Value(Scalar),
}

impl<'a> Operand<'a> {
    pub fn tensor(&self) -> Option<&'a Tensor> {
        match *self {
            Self::Tensor(tensor) => Some(tensor),
            Self::Value(_) => None,
        }
    }
}

impl<'a> From<&'a Tensor> for Operand<'a> {
    fn from(tensor: &'a Tensor) -> Self {
        Self::Tensor(tensor)
    }
}

impl<T: Into<Scalar>> From<T> for Operand<'_> {
    fn from(value: T) -> Self {
        Self::Value(value.into())
    }
}

/// What a formula's `site.index` counts.
#[derive(Clone, Copy)]
enum Index {
    Elements(Order),
    Along(usize),
    /// The diagonals of a matrix, from the first of these to the last. The main one is 0, and those above it positive.
    Diagonals(i64, i64),
}

impl Index {
    /// Its strides over the output, its value at element 0, and `site.length`.
    fn over(self, output: &Layout) -> Result<(Strides, i64, u64)> {
        let per_axis = |stride: &dyn Fn(usize) -> isize| (0..output.rank()).map(stride).collect();
        Ok(match self {
            Self::Elements(order) => {
                (Layout::ordered(DType::I64, &output.shape, order).strides, 0, output.len() as u64)
            }
            Self::Along(axis) => (per_axis(&|other| (other == axis).into()), 0, output.shape[axis] as u64),
            Self::Diagonals(first, last) => {
                let (batch, [rows, columns]) = output.matrices()?;
                let [first, last] = [first, last].map(|diagonal| diagonal.clamp(-(rows as i64), columns as i64));
                let strides = per_axis(&|axis| axis.checked_sub(batch.len()).map_or(0, |side| [-1, 1][side]));
                (strides, -first, if first > last { 0 } else { last.abs_diff(first) + 1 })
            }
        })
    }
}

/// A formula with its operands: `Map::new(Axpy).of(&x).of(&y).parameters([alpha]).write(&z)`.
pub struct Map<'a> {
    formula: Formula,
    inputs: SmallVec<[Operand<'a>; MAP_INPUTS]>,
    parameters: SmallVec<[Scalar; MAP_PARAMETERS]>,
    index: Option<Index>,
    generator: Generator,
}

/// The inputs, ready for a kernel. Each is a tensor with its strides over the output, or else a value.
#[derive(Default)]
pub(super) struct Operands<'a> {
    pub tensors: [Option<Cow<'a, Tensor>>; MAP_INPUTS],
    strides: [Strides; MAP_INPUTS],
    pub values: [u64; MAP_INPUTS],
}

/// What a fused kernel computes: a formula's number, whether in DOUBLE, and the parameters.
pub(super) type Function = (u16, bool, [u64; MAP_PARAMETERS]);

impl Operands<'_> {
    /// How a map over `output` reads one of its inputs, unless that is beyond the fused kernels.
    pub fn view(&self, index: usize, tensor: &Tensor, queue: &Queue, output: &Tensor) -> Result<Option<View>> {
        view_along(&output.fastest_first(), output, tensor, &self.strides[index], queue, Mode::Read)
    }

    /// Whether an input's elements lie as the output's do.
    pub fn is_in_step(&self, index: usize, output: &Tensor) -> bool {
        (0..output.rank()).all(|axis| output.shape[axis] == 1 || self.strides[index][axis] == output.strides[axis])
    }

    /// The map as the queue takes it, unless its layout is beyond the fused kernels.
    fn as_command(&self, queue: &Queue, function: Function, output: &Tensor) -> Result<Option<queue::Map>> {
        let (axes, (formula, is_double, parameters)) = (output.fastest_first(), function);
        let view = |tensor, strides, mode| view_along(&axes, output, tensor, strides, queue, mode);
        let mut inputs = self.values.map(Input::Constant);
        for ((input, tensor), strides) in inputs.iter_mut().zip(&self.tensors).zip(&self.strides) {
            let Some(tensor) = tensor else { continue };
            let Some(view) = view(tensor, strides, Mode::Read)? else { return Ok(None) };
            *input = Input::Memory(view);
        }
        let command = |output| queue::Map { formula, is_double, inputs, parameters, output };
        Ok(view(output, &output.strides, Mode::Overwrite)?.map(command))
    }
}

/// Gets a tensor ready for a command that runs over the output's `axes`, in that order.
fn view_along(
    axes: &[usize],
    output: &Layout,
    tensor: &Tensor,
    strides: &[isize],
    queue: &Queue,
    mode: Mode,
) -> Result<Option<View>> {
    let axes = axes.iter().map(|&axis| (output.shape[axis], strides[axis] as i64));
    Ok(View::new(tensor.access(queue, mode)?.range, Type::of(tensor.dtype)?, axes))
}

impl<'a> Map<'a> {
    pub fn new(formula: Formula) -> Self {
        let (inputs, parameters) = Default::default();
        Self { formula, inputs, parameters, index: None, generator: Generator { root: 0, node: 0 } }
    }

    /// Takes its first input on these diagonals of each matrix, and its second elsewhere. Diagonal 1 is the first above
    /// the main one.
    pub fn band(diagonals: RangeInclusive<i64>) -> Self {
        Self { index: Some(Index::Diagonals(*diagonals.start(), *diagonals.end())), ..Self::new(InBand) }
    }

    /// Adds the next of the inputs x, y and z.
    pub fn of(mut self, input: impl Into<Operand<'a>>) -> Self {
        self.inputs.push(input.into());
        self
    }

    pub fn parameters(mut self, values: impl IntoIterator<Item = impl Into<Scalar>>) -> Self {
        self.parameters.extend(values.into_iter().map(Into::into));
        self
    }

    /// Gives the formula each element's index, counted in `order`.
    pub fn indexed(self, order: Order) -> Self {
        Self { index: Some(Index::Elements(order)), ..self }
    }

    /// Gives the formula each element's position along an axis of the output.
    pub fn indexed_along(self, axis: usize) -> Self {
        Self { index: Some(Index::Along(axis)), ..self }
    }

    /// Gives the formula a generator, which it indexes in c order unless told otherwise. The generator does not
    /// advance.
    pub fn drawing_from(self, generator: Generator) -> Self {
        Generator::note_draw();
        Self { generator, index: self.index.or(Some(Index::Elements(Order::C))), ..self }
    }

    /// A new tensor of the inputs' promoted type.
    pub fn run(self) -> Result<Tensor> {
        let promoted = self.tensors().map(|tensor| tensor.dtype).reduce(DType::promote).unwrap_or(DType::F32);
        let dtype = if self.formula.domain == Domain::Real { promoted.floating() } else { promoted };
        self.run_as(dtype)
    }

    /// A new tensor, laid out in memory like the first input of full size.
    pub fn run_as(self, dtype: DType) -> Result<Tensor> {
        let shape = self.tensors().try_fold(Shape::new(), |shape, tensor| broadcast_shapes(&shape, &tensor.shape))?;
        let model = self.tensors().find(|tensor| tensor.shape == shape);
        let output =
            Tensor::allocate(model.map_or_else(|| Layout::new(dtype, &shape), |model| model.arranged_alike(dtype)))?;
        self.write(&output)?;
        Ok(output)
    }

    /// Broadcasts the inputs to the output's shape, and converts the results to its type.
    pub fn write(self, output: &Tensor) -> Result<()> {
        ensure!(self.inputs.len() <= MAP_INPUTS, "{} cannot take {} inputs", self.formula.name, self.inputs.len());
        let on_others = |inputs: &[Operand], output: &Tensor| {
            Map { inputs: inputs.into(), parameters: self.parameters.clone(), ..self }.write(output)
        };
        if mixed::map(self.formula, &self.inputs, output, &on_others)? {
            return Ok(());
        }
        let compute_type = self.compute_type(output.dtype)?;
        let mut operands = Operands::default();
        for (index, input) in self.inputs.iter().enumerate() {
            match *input {
                Operand::Value(value) => operands.values[index] = value.bits(compute_type),
                Operand::Tensor(tensor) => match tensor.known_value() {
                    Some(value) => operands.values[index] = value.bits(compute_type),
                    None => {
                        let tensor = self.prepare(tensor, output)?;
                        operands.strides[index] = tensor.broadcast_strides(&output.shape)?;
                        operands.tensors[index] = Some(tensor);
                    }
                },
            }
        }
        let launch = Launch::new()?;
        if let Some(function) = self.function(compute_type, output)? {
            let queue = &launch.queue;
            if output.is_deferrable(queue) && operands.defer(queue, function, output)? {
                return Ok(());
            }
            operands.inline(queue, output)?;
            if let Some(command) = operands.as_command(queue, function, output)? {
                queue::watch::note_map(queue, &command);
                return activation_reuse::record(queue, command);
            }
        }
        self.launch(&launch, &operands, compute_type, output)
    }

    /// `None` if the map is beyond the fused kernels. That depends on the op alone, so an op always runs the same
    /// machine code.
    fn function(&self, compute_type: DType, output: &Tensor) -> Result<Option<Function>> {
        let has_types = compute_type.is_float() && (output.dtype.is_float() || output.dtype == DType::Bool);
        let Some(code) = self.formula.fused_code.filter(|_| has_types && self.index.is_none()) else {
            return Ok(None);
        };
        let formula = if self.formula == Identity { COPY } else { code };
        Ok(Some((formula, compute_type == DType::F64, parameters(&self.parameters, compute_type)?)))
    }

    /// Runs the map by itself, in its family's kernel.
    fn launch(&self, launch: &Launch, operands: &Operands, compute_type: DType, output: &Tensor) -> Result<()> {
        let mut inputs = operands.values.map(|value| Array { value, ..Array::default() });
        for (input, tensor) in inputs.iter_mut().zip(&operands.tensors) {
            if let Some(tensor) = tensor {
                *input = Array::reading(tensor, launch)?;
            }
        }
        let (indices, first_index, length) =
            self.index.map(|index| index.over(output)).transpose()?.unwrap_or_default();
        let [x, y, z] = &operands.strides;
        let space = IterSpace::new(&output.shape, [&output.strides, x, y, z, &indices]);
        let space = IterSpace { starts: [0, 0, 0, 0, first_index], ..space };
        let parameters = parameters(&self.parameters, compute_type)?;
        let output = Array::writing(output, launch)?;
        space.for_each_launch(VEC_SIZE, |offsets| {
            let args = MapArgs {
                offsets,
                output,
                inputs,
                parameters,
                length,
                random_root: self.generator.root,
                random_node: self.generator.node,
                formula: self.formula.code,
            };
            launch.submit(self.formula.family.0.get(compute_type), Grid::covering(offsets.count as usize), &args)
        })
    }

    fn tensors(&self) -> impl Iterator<Item = &'a Tensor> + '_ {
        self.inputs.iter().filter_map(Operand::tensor)
    }

    /// Wide enough for every tensor, and floating if the output, the formula or a fractional value needs that.
    fn compute_type(&self, output: DType) -> Result<DType> {
        let inputs =
            self.tensors().map(|tensor| tensor.dtype.widened()).reduce(common_type).unwrap_or(output.widened());
        let common = if output.is_float() { common_type(inputs, output) } else { inputs };
        let has_fraction =
            |input: &Operand| matches!(input, Operand::Value(Scalar::Real(value)) if value.fract() != 0.0);
        if self.formula.domain == Domain::Integer {
            ensure!(!inputs.is_float(), "the operands must be integers");
            return Ok(inputs);
        }
        let needs_real = self.formula.domain == Domain::Real || self.inputs.iter().any(has_fraction);
        Ok(if needs_real && !common.is_float() { DType::F64 } else { common })
    }

    fn prepare<'t>(&self, input: &'t Tensor, output: &Tensor) -> Result<Cow<'t, Tensor>> {
        let is_copy = self.formula == Identity && input.dtype == output.dtype;
        if input.len() >= MIN_TRANSPOSED_FIRST && !is_copy && input.runs_across(output) {
            let transposed = Tensor::allocate(output.arranged_alike(input.dtype))?;
            transposed.assign(input)?;
            return Ok(Cow::Owned(transposed));
        }
        if output.len() >= MIN_TRANSPOSED_FIRST
            && let Some(layout) = arranged_for(input, output)
        {
            return input.copy_as(layout).map(Cow::Owned);
        }
        copy_if_partially_overlapping(input, output)
    }
}
