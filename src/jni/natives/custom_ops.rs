//! The entry points of custom ops: Java fills a context piece by piece, and then runs an op on it.

use std::cell::Cell;

use smallvec::SmallVec;

use super::generators::Random;
use crate::array::Table;
use crate::array::shape_info::{self, ShapeInfo};
use crate::array::{Buffer, DType, Tensor};
use crate::compute::random::Generator;
use crate::error::Result;
use crate::jni::arrays::ShapePointer;
use crate::jni::declare::natives;
use crate::jni::handle::{Handle, java_owned};
use crate::jni::marshal::Status;
use crate::jni::pointer::{Bools, Doubles, Ints, Longs, Pointer, Pointers, Unused, Void, pointer_classes};
use crate::ops::framework::{Call, Op, catalogue};
use crate::{ensure, invalid};

pointer_classes! {
    OpaqueContext = "org/nd4j/nativeblas/OpaqueContext", ();
    OpaqueShapeList = "org/nd4j/nativeblas/OpaqueShapeList", ();
}
java_owned!(Context as OpaqueContext, "op context");
java_owned!(Vec<ShapeInfo> as OpaqueShapeList, "shape list");

type ContextHandle = Handle<Context>;
type ShapeList = Handle<Vec<ShapeInfo>>;

natives! { NATIVES:
    LastError {
        fn execCustomOp2(_: Unused<Pointers>, hash: i64, context: Handle<Context, Void>) -> Status =
            context.with(|context| context.execute(hash)).map(|()| Status);
        fn calculateOutputShapes2(
            _: Unused<Pointers>, hash: i64, addresses: Pointer<Pointers>, shapes: List<Pointers>,
            floats: List<Doubles>, ints: List<Longs>, flags: List<Bools>, dtypes: List<Ints>
        ) -> ShapeList = {
            let (flags, dtypes, generator) = (booleans(flags), data_types(dtypes)?, Cell::new(Generator::new(1, 1)));
            let (inputs, flags, dtypes) = (&bare_inputs(&addresses, shapes)?, &flags, &dtypes);
            output_shapes(hash, &Call { inputs, outputs: &[], ints, floats, flags, dtypes, generator })
                .map(ShapeList::new)
        };
    }
    Exception {
        fn getAllCustomOps() -> String = Ok(catalogue::listing());
        fn getShapeListSize(list: ShapeList) -> i64 = list.get(|list| list.len() as i64);
        fn getShape(list: ShapeList, index: i64) -> Pointer<Longs> = list.with(|list| {
            let shape = list.get(index as usize).map(|shape| Pointer::at(shape.address()));
            shape.ok_or_else(|| invalid!("there is no shape {index} among {}", list.len()))
        });

        fn createGraphContext(_node: i32) -> ContextHandle = Ok(ContextHandle::new(Context::new()));
        fn getGraphContextRandomGenerator(context: ContextHandle) -> Random = context.get(|context| context.generator);
        fn markGraphContextInplace(context: ContextHandle, in_place: bool) =
            context.set(|context| context.in_place = in_place);
        fn setGraphContextInputBuffer(
            context: ContextHandle, index: i32, data: Handle<Buffer>, shape: ShapePointer<Void>, _: Unused
        ) =
            context.update(|context| context.inputs.put(index, shape.over(data)?));
        fn setGraphContextOutputBuffer(
            context: ContextHandle, index: i32, data: Handle<Buffer>, shape: ShapePointer<Void>, _: Unused
        ) =
            context.update(|context| context.outputs.put(index, shape.over(data)?));
        fn setGraphContextTArguments(context: ContextHandle, values: List<Doubles>) =
            context.set(|context| context.floats = values.into());
        fn setGraphContextIArguments(context: ContextHandle, values: List<Longs>) =
            context.set(|context| context.ints = values.into());
        fn setGraphContextBArguments(context: ContextHandle, values: List<Bools>) =
            context.set(|context| context.flags = booleans(values));
        fn setGraphContextDArguments(context: ContextHandle, codes: List<Ints>) =
            data_types(codes).and_then(|dtypes| context.set(|context| context.dtypes = dtypes));
        fn ctxPurge(context: ContextHandle) =
            context.set(|context| (context.inputs, context.outputs) = Default::default());
        // Outputs are always checked against the shape function: it costs little, and kernels rely on it.
        fn ctxShapeFunctionOverride(_: Unused<OpaqueContext>, _: bool) = Ok(());
        fn ctxAllowHelpers(_: Unused<OpaqueContext>, _: bool) = Ok(());
        fn ctxSetExecutionMode(_: Unused<OpaqueContext>, _: i32) = Ok(());
        fn setGraphContextCudaContext(_: Unused<OpaqueContext>, _: Unused, _: Unused, _: Unused) = Ok(());
    }
    Log {
        fn deleteShapeList(list: Handle<Vec<ShapeInfo>, Void>) = list.delete();
        fn deleteGraphContext(context: ContextHandle) = context.delete();
    }
}

/// Arrays that are set by index, in any order.
#[derive(Default)]
struct Arrays {
    /// Those from index 0 up to the first gap.
    leading: Vec<Tensor>,
    after_gap: Vec<(usize, Tensor)>,
}

impl Arrays {
    fn put(&mut self, index: i32, array: Tensor) -> Result<()> {
        let index = usize::try_from(index).map_err(|_| invalid!("an array cannot have index {index}"))?;
        if let Some(slot) = self.leading.get_mut(index) {
            *slot = array;
            return Ok(());
        }
        self.after_gap.retain(|&(other, _)| other != index);
        let mut next = Some((index, array));
        while let Some((index, array)) = next {
            if index != self.leading.len() {
                self.after_gap.push((index, array));
                break;
            }
            self.leading.push(array);
            next = self.after_gap.iter().position(|&(other, _)| other == index + 1).map(|at| self.after_gap.remove(at));
        }
        Ok(())
    }

    /// The arrays, on this thread's device.
    fn all(&self, role: &str) -> Result<SmallVec<[Tensor; 4]>> {
        ensure!(self.after_gap.is_empty(), "{role} {} was not set, but a later one was", self.leading.len());
        self.leading.iter().cloned().map(Tensor::into_current_device).collect()
    }
}

pub struct Context {
    inputs: Arrays,
    outputs: Arrays,
    ints: SmallVec<[i64; 4]>,
    floats: SmallVec<[f64; 4]>,
    flags: SmallVec<[bool; 8]>,
    dtypes: Vec<DType>,
    in_place: bool,
    generator: Random,
}

impl Context {
    fn new() -> Self {
        let (inputs, outputs, ints, floats, flags, dtypes) = Default::default();
        Self {
            inputs,
            outputs,
            ints,
            floats,
            flags,
            dtypes,
            in_place: false,
            generator: Random::new(Generator::new(0, 0)),
        }
    }

    fn execute(&self, hash: i64) -> Result<()> {
        let op = catalogue::find(hash)?;
        let arrays = self.inputs.all("input").and_then(|inputs| Ok((inputs, self.outputs.all("output")?)));
        let (inputs, outputs) = arrays.map_err(|error| error.within(op.name))?;
        let Self { ints, floats, flags, dtypes, .. } = self;
        let (outputs, generator) =
            (written(self.in_place, &inputs, &outputs), self.generator.get(|state| Cell::new(*state))?);
        run(op, &Call { inputs: &inputs, outputs, ints, floats, flags, dtypes, generator }, self.generator)
    }
}

/// An op that is in place, and was given no outputs, writes its inputs.
pub(super) fn written<'a>(in_place: bool, inputs: &'a [Tensor], outputs: &'a [Tensor]) -> &'a [Tensor] {
    if in_place && outputs.is_empty() { inputs } else { outputs }
}

/// Runs an op, and moves `random` past whatever it draws.
pub(super) fn run(op: &Op, call: &Call, random: Random) -> Result<()> {
    let before = call.generator.get();
    op.execute(call)?;
    if call.generator.get() == before { Ok(()) } else { random.set(|state| *state = call.generator.get()) }
}

impl Drop for Context {
    fn drop(&mut self) {
        // This fails only if Java has deleted the generator already.
        _ = self.generator.delete();
    }
}

fn booleans(bytes: &[u8]) -> SmallVec<[bool; 8]> {
    bytes.iter().map(|&byte| byte != 0).collect()
}

fn data_types(codes: &[i32]) -> Result<Vec<DType>> {
    codes.iter().map(|&code| DType::from_code(code)).collect()
}

/// `addresses` holds each input's host address, which may be null, and then each one's device address.
fn bare_inputs(addresses: &Pointer<Pointers>, shapes: &[u64]) -> Result<Vec<Tensor>> {
    // SAFETY: ND4J passes two addresses and a shape info for each input, and keeps the arrays alive during the call.
    unsafe {
        let (host, device) = addresses.slice(2 * shapes.len() as i64)?.split_at(shapes.len());
        let input = |index: usize| {
            let address = if device[index] == 0 { host[index] } else { device[index] };
            Tensor::from_address(address, shape_info::read(shapes[index] as *const i64)?)
        };
        (0..shapes.len()).map(input).collect()
    }
}

pub(super) fn output_shapes(hash: i64, call: &Call) -> Result<Vec<ShapeInfo>> {
    catalogue::find(hash)?.output_shapes(call)?.iter().map(ShapeInfo::of).collect()
}
