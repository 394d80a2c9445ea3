package nd4jrs;

import java.util.Collections;
import java.util.List;
import nd4jrs.compat.Reachability;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.CustomOp;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.shape.LongShapeDescriptor;

/** Adds what SameDiff uses to the direct executioner: shapes without a wait, and ops that run on a context. */
public class RustCudaExecutioner extends DirectExecutioner {
    /** Called by ND4J, which finds this class in the backend's configuration. */
    public RustCudaExecutioner() {}

    /**
     * The stock method asks for each input's host address, which waits for the GPU and downloads the input, although
     * few shapes depend on values.
     */
    @Override
    public List<LongShapeDescriptor> calculateOutputShape(CustomOp op, OpContext context) {
        long hash = op.opHash();
        List<INDArray> inputs = context == null ? op.inputArguments() : context.getInputArrays();
        if (inputs.isEmpty() && op.getDescriptor().getNumInputs() >= 1) {
            return Collections.emptyList();
        }
        if (inputs.stream().anyMatch(input -> !input.isEmpty() && input.data().wasClosed())) {
            throw new IllegalStateException("an input of the op has been closed");
        }
        List<INDArray> none = Collections.emptyList();
        PackedCall call = context == null ? PackedCall.of(op, none) : PackedCall.of(context, none);
        List<LongShapeDescriptor> shapes = call.outputShapes(hash);
        Reachability.fence(inputs);
        return shapes;
    }

    @Override
    public OpContext buildContext() {
        return new PackedContext();
    }

    @Override
    public INDArray[] exec(CustomOp op, OpContext context) {
        if (!(context instanceof PackedContext) || ((PackedContext) context).hasGaps()) {
            return super.exec(op, context);
        }
        PackedContext packed = (PackedContext) context;
        long start = profilingConfigurableHookIn(op, context);
        long hash = op.opHash();
        List<INDArray> outputs = context.getOutputArrays();
        PackedCall.of(context, outputs).run(hash, packed.isInPlace(), packed.generator(), outputs);
        profilingConfigurableHookOut(op, context, start);
        Reachability.fence(context);
        return outputs.toArray(new INDArray[0]);
    }
}
