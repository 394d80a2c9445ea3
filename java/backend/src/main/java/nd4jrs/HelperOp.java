package nd4jrs;

import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** A custom op that the jar itself runs. It is public only because the layer helpers must be in DL4J's packages. */
public final class HelperOp extends DynamicCustomOp {
    /** The outputs may be null, to have them allocated. */
    public HelperOp(String name, INDArray[] inputs, INDArray[] outputs, long... integers) {
        super(name, inputs, outputs);
        addIArgument(integers);
    }

    /** Runs the op, with these floating-point arguments. */
    public void run(double... floats) {
        for (double value : floats) {
            tArguments.add(value);
        }
        Nd4j.exec(this);
    }

    /** It is in no graph, so it needs no name. The stock one is a secure random number, which is slow to draw. */
    @Override
    protected void setInstanceId() {}
}
