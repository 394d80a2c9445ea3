package nd4jrs;

import java.util.ArrayList;
import java.util.List;
import org.bytedeco.javacpp.BooleanPointer;
import org.bytedeco.javacpp.DoublePointer;
import org.bytedeco.javacpp.IntPointer;
import org.bytedeco.javacpp.LongPointer;
import org.bytedeco.javacpp.Pointer;
import org.bytedeco.javacpp.PointerPointer;
import org.nd4j.jita.allocator.impl.AtomicAllocator;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;
import org.nd4j.linalg.jcublas.buffer.BaseCudaDataBuffer;
import org.nd4j.nativeblas.OpaqueDataBuffer;
import org.nd4j.nativeblas.OpaqueShapeList;
import org.nd4j.shade.guava.primitives.Booleans;
import org.nd4j.shade.guava.primitives.Doubles;
import org.nd4j.shade.guava.primitives.Longs;

/** The stock executioner, less the waits and faults that only Java can avoid. */
public class RustCudaExecutioner extends DirectExecutioner {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public RustCudaExecutioner() {}

    /**
     * Passes device addresses alone. The stock method also asks for each input's host address, which waits for the
     * GPU and downloads the input, although few shapes depend on values.
     */
    @Override
    public List<LongShapeDescriptor> calculateOutputShape(CustomOp op, OpContext context) {
        long hash = op.opHash();
        List<INDArray> inputs = context == null ? op.inputArguments() : context.getInputArrays();
        if (inputs.isEmpty() && op.getDescriptor().getNumInputs() >= 1) {
            return List.of();
        }
        if (context == null) {
            return outputShapes(hash, inputs, op.tArgs(), op.iArgs(), op.bArgs(), List.of(op.dArgs()));
        }
        return outputShapes(hash, inputs, Doubles.toArray(context.getTArguments()),
                Longs.toArray(context.getIArguments()), Booleans.toArray(context.getBArguments()),
                context.getDArguments());
    }

    /** The stock method fails on an output that is {@code Nd4j.empty()}, because it has no buffer to mark. */
    @Override
    public INDArray[] exec(CustomOp op, OpContext context) {
        if (op.outputArguments().stream().allMatch(output -> output.data() != null)) {
            return super.exec(op, context);
        }
        long start = profilingConfigurableHookIn(op, context);
        int status = nativeOps.execCustomOp2(null, op.opHash(), context.contextPointer());
        if (nativeOps.lastErrorCode() != 0) {
            throw new RuntimeException(nativeOps.lastErrorMessage());
        }
        if (status != 0) {
            throw new RuntimeException(op.opName() + " failed with status " + status);
        }
        for (INDArray output : op.outputArguments()) {
            if (!output.isEmpty()) {
                ((BaseCudaDataBuffer) output.data()).actualizePointerAndIndexer();
                AtomicAllocator.getInstance().tickDeviceWrite(output);
            }
        }
        profilingConfigurableHookOut(op, context, start);
        return context.getOutputArrays().toArray(new INDArray[0]);
    }

    private List<LongShapeDescriptor> outputShapes(
            long hash, List<INDArray> inputs, double[] floats, long[] ints, boolean[] bools, List<DataType> types) {
        int count = inputs.size();
        Pointer[] hostThenDevice = new Pointer[2 * count];
        Pointer[] shapeInfos = new Pointer[count];
        for (int i = 0; i < count; i++) {
            hostThenDevice[count + i] = deviceAddress(inputs.get(i));
            shapeInfos[i] = inputs.get(i).shapeInfoDataBuffer().addressPointer();
        }
        int[] typeCodes = types.stream().mapToInt(DataType::toInt).toArray();
        try (PointerPointer<Pointer> buffers = new PointerPointer<>(hostThenDevice);
                PointerPointer<Pointer> shapes = new PointerPointer<>(shapeInfos);
                DoublePointer tArgs = floats.length == 0 ? null : new DoublePointer(floats);
                LongPointer iArgs = ints.length == 0 ? null : new LongPointer(ints);
                BooleanPointer bArgs = bools.length == 0 ? null : new BooleanPointer(bools);
                IntPointer dArgs = typeCodes.length == 0 ? null : new IntPointer(typeCodes)) {
            OpaqueShapeList list = nativeOps.calculateOutputShapes2(null, hash, buffers, shapes, count,
                    tArgs, floats.length, iArgs, ints.length, bArgs, bools.length, dArgs, typeCodes.length);
            if (nativeOps.lastErrorCode() != 0) {
                throw new RuntimeException(nativeOps.lastErrorMessage());
            }
            return consume(list);
        }
    }

    private List<LongShapeDescriptor> consume(OpaqueShapeList list) {
        try {
            List<LongShapeDescriptor> shapes = new ArrayList<>();
            long size = nativeOps.getShapeListSize(list);
            for (long i = 0; i < size; i++) {
                shapes.add(getShapeFromPointer(nativeOps.getShape(list, i)));
            }
            return shapes;
        } finally {
            nativeOps.deleteShapeList(list);
        }
    }

    /** Uploads the array if only its host side is fresh. Both sides are fresh afterwards. */
    private static Pointer deviceAddress(INDArray array) {
        if (array.isEmpty()) {
            return null;
        }
        if (array.data().wasClosed()) {
            throw new IllegalStateException("an input of the op has been closed");
        }
        OpaqueDataBuffer buffer = ((BaseCudaDataBuffer) array.data()).getOpaqueDataBuffer();
        buffer.syncToSpecial();
        return buffer.specialBuffer();
    }
}
