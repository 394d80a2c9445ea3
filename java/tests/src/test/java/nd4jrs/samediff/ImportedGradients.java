package nd4jrs.samediff;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.autodiff.samediff.VariableType;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.broadcast.BiasAdd;
import org.nd4j.linalg.api.ops.impl.layers.convolution.AvgPooling2D;
import org.nd4j.linalg.api.ops.impl.layers.convolution.Conv2D;
import org.nd4j.linalg.api.ops.impl.layers.convolution.DepthwiseConv2D;
import org.nd4j.linalg.api.ops.impl.layers.convolution.LocalResponseNormalization;
import org.nd4j.linalg.api.ops.impl.layers.convolution.MaxPooling2D;
import org.nd4j.linalg.api.ops.impl.reduce.Mmul;
import org.nd4j.linalg.api.ops.impl.shape.Concat;
import org.nd4j.linalg.api.ops.impl.shape.Gather;
import org.nd4j.linalg.api.ops.impl.shape.Transpose;
import org.nd4j.linalg.api.ops.impl.transforms.custom.CumSum;

/** Ops as graph import makes them: with the arguments that the library reads, and their Java fields left blank. */
final class ImportedGradients extends Gradients {
    @Override
    void define() {
        ofOp(g -> imported(new Transpose(), g.normal(3, 3, 3), g.ints(1, 2, 0)));
        ofOp(g -> with(imported(new Transpose(), g.normal(3, 3, 3)), 1, -1, 0));
        ofOp(g -> with(imported(new Mmul(), g.normal(3, 3), g.normal(3, 3)), 1, 1));
        ofOp(g -> flagged(with(imported(new Concat(), g.normal(2, 2), g.normal(2, 3), g.sd.constant(1)), 0)));
        ofOp(g -> flagged(imported(new BiasAdd(), g.normal(2, 3, 3, 3), g.normal(3))));
        ofOp(g -> with(imported(new Gather(), g.normal(3, 3), g.ints(2, 2), g.sd.constant(1)), 0));
        ofOp(g -> with(imported(new Gather(), g.normal(3, 3), g.ints(2, 2), g.sd.constant(0)), 0));
        ofOp(g -> with(imported(new CumSum(), g.normal(3, 3), g.sd.constant(1)), 0, 1));
        ofOp(g -> with(imported(new LocalResponseNormalization(), g.normal(1, 2, 2, 5)),
                new double[] {1, 0.3, 0.6}, 2));

        // Channels come last, with "same" padding.
        long[] plane = {2, 2, 1, 1, 0, 0, 1, 1, 1};
        ofOp(g -> with(with(imported(new Conv2D(), g.normal(1, 3, 3, 3), g.normal(2, 2, 3, 3)), plane), 1));
        ofOp(g -> with(with(imported(new DepthwiseConv2D(), g.normal(1, 3, 3, 3), g.normal(2, 2, 3, 1)), plane), 1));
        ofOp(g -> with(with(imported(new MaxPooling2D(), g.normal(1, 3, 3, 3)), plane), 0, 1));
        ofOp(g -> with(with(imported(new AvgPooling2D(), g.normal(1, 3, 3, 3)), plane), 0, 1));
    }

    private static DynamicCustomOp imported(DynamicCustomOp op, SDVariable... inputs) {
        SameDiff graph = inputs[0].getSameDiff();
        op.setSameDiff(graph);
        op.setOwnName("imported");
        graph.putOpForId(op.getOwnName(), op);
        graph.addArgsFor(inputs, op);
        graph.addOutgoingFor(new SDVariable[] {graph.var("output", VariableType.ARRAY, null, DataType.DOUBLE)}, op);
        return op;
    }

    private static DynamicCustomOp with(DynamicCustomOp op, long... ints) {
        op.addIArgument(ints);
        return op;
    }

    private static DynamicCustomOp with(DynamicCustomOp op, double[] floats, long... ints) {
        op.addTArgument(floats);
        return with(op, ints);
    }

    private static DynamicCustomOp flagged(DynamicCustomOp op) {
        op.addBArgument(true);
        return op;
    }
}
