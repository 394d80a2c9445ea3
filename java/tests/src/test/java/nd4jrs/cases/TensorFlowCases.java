package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Non-maximum suppression, and the small ops that imported graphs need. */
final class TensorFlowCases extends Cases {
    @Override
    protected void define() {
        Input boxes = values(0, 0, 1, 1, 0, 0.1, 1, 1.1, 1, 0.9, 0, -0.1, 0, 10, 1, 11, 0, 10.1, 1, 11.1, 0, 20, 1, 21)
                .shape(6, 4);
        Input scores = values(0.9, 0.75, 0.6, 0.95, 0.5, 0.3);
        op("non_max_suppression").in(boxes, scores).ints(3);
        op("non_max_suppression").in(boxes, scores, indices(2).shape(), scalar(0.9), scalar(0.4)).plain();
        // The CPU backend also counts the suppressed boxes, and leaves their places unwritten.
        op("non_max_suppression").in(boxes, scores).ints(5).expect(indices(3, 0, 5));
        op("non_max_suppression").in(boxes, scores).ints(3).floats(2).fails("from 0 to 1, but is 2");
        op("non_max_suppression_v3").in(boxes, scores).ints(6).floats(0.5, 0.4);
        op("non_max_suppression_v3").in(normal(6, 3), scores).ints(6).fails("rows of 4");
        op("non_max_suppression_overlaps")
                .in(values(1, 0.7, 0.2, 0.7, 1, 0.6, 0.2, 0.6, 1).shape(3, 3), values(3, 2, 1)).ints(3).floats(0.5, 0);

        op("Floor").in(uniform(-3, 3, 7)).inPlace();
        op("rint").in(values(-1.5, -0.4, 0.5, 1.5, 2.6));
        op("square").in(integers(-9, 9, 7)).types(FLOAT, INT32);
        op("stop_gradient").in(normal(2, 3)).inPlace();
        // The CPU backend needs a native graph for the first of these, and leaves the output of the second unwritten.
        op("expose").in(values(1, 2), scalar(3)).expect(values(1, 2), scalar(3));
        op("Assert").in(scalar(1)).types(BOOL).expect(scalar(1));
        op("Assert").in(scalar(0)).types(BOOL).fails("is false");
        call("check_numerics", TensorFlowCases::checked).in(normal(2, 3)).covers("check_numerics");
        call("check_numerics", TensorFlowCases::checked).in(values(1, INF)).fails("holds NaN or infinity: the loss")
                .needsJar();
        op("normalize_moments").in(scalar(4), normal(2, 3), uniform(5, 9, 2, 3)).floats(1.5).types(DOUBLE);
        op("normalize_moments").in(scalar(4), normal(3), uniform(5, 9, 3)).floats(0).plain();
        op("broadcast_dynamic_shape").in(values(2, 1, 3), values(4, 1)).types(INT32, INT64);
        op("broadcast_dynamic_shape").in(filled(1, 33), values(1)).types(INT32).fails("limit is 32 axes");
        op("broadcast_dynamic_shape").in(indices(2), indices(3)).fails("cannot broadcast shapes [2] and [3]");
        op("invoke").in(normal(2), normal(2)).fails(REFUSAL);
    }

    private static INDArray checked(INDArray[] in) {
        INDArray[] inputs = {in[0], Nd4j.scalar("the loss")};
        return Nd4j.exec(new DynamicCustomOp("check_numerics", inputs, null))[0];
    }
}
