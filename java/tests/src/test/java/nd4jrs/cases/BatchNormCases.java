package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BFLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Batch and local response normalisation. */
final class BatchNormCases extends Cases {
    /** The CPU backend rounds parameters and reciprocals of counts to float, so these cases use powers of two. */
    private static final double EPSILON = 1.0 / 1024;

    @Override
    protected void define() {
        Input variance = uniform(0.5, 2, 3);
        op("batchnorm").in(normal(2, 3, 4, 5), normal(3), variance, normal(3), normal(3)).ints(1, 1, 1)
                .floats(EPSILON).types(FLOATS).inPlace();
        op("batchnorm").in(normal(2, 4, 5, 3), normal(3), variance, normal(3)).ints(0, 1).floats(EPSILON);
        op("batchnorm").in(normal(2, 4, 3), normal(2, 1, 3), uniform(0.5, 2, 2, 1, 3)).ints(0, 0, 0, 2).floats(EPSILON);
        op("batchnorm").in(normal(2, 4), normal(3), variance).ints(0, 0).floats(EPSILON)
                .fails("the mean must have shape [4]");
        op("batchnorm").in(normal(2, 3), normal(3), variance).ints(0, 0, 2).floats(EPSILON).fails("axis 2");

        op("batchnorm_bp").in(normal(2, 3, 4, 2), normal(3), variance, normal(3), normal(3), normal(2, 3, 4, 2))
                .ints(1, 1, 1).floats(EPSILON).types(FLOATS);
        op("batchnorm_bp").in(normal(8, 3), normal(3), variance, normal(3), normal(8, 3)).ints(0, 1).floats(EPSILON);
        op("batchnorm_bp").in(normal(2, 4, 3), normal(2, 1, 3), uniform(0.5, 2, 2, 1, 3), normal(2, 1, 3),
                normal(2, 4, 3)).ints(1, 0, 0, 2).floats(EPSILON);
        // Channels that are split over blocks.
        op("batchnorm_bp").in(normal(4, 2, 128, 64), normal(2), uniform(0.5, 2, 2), normal(4, 2, 128, 64))
                .ints(0, 0, 1).floats(EPSILON).types(DOUBLE).plain();
        op("batchnorm_bp").in(normal(2048, 33), normal(33), uniform(0.5, 2, 33), normal(2048, 33)).ints(0, 0)
                .floats(EPSILON).types(DOUBLE).plain();
        // In 16 bits, a thread takes eight of these channels. There are several blocks each way.
        op("batchnorm").in(normal(3, 5, 24), normal(24), uniform(0.5, 2, 24), normal(24), normal(24)).ints(1, 1)
                .floats(EPSILON).types(FLOATS).plain().inPlace();
        op("batchnorm_bp").in(normal(131, 264), normal(264), uniform(0.5, 2, 264), normal(264), normal(264),
                normal(131, 264)).ints(1, 1).floats(EPSILON).types(FLOAT16, BFLOAT16).plain();
        call("variance, 16 bits", in -> variance(in[0], 2).castTo(in[0].dataType())).in(uniform(20, 24, 50, 41, 24))
                .types(FLOAT16, BFLOAT16).plain();
        Input batch = values(1, -2, 3, 0, 5, 2, -1, 4).shape(4, 2);
        Input batchMean = values(2, 1);
        Input batchVariance = values(5, 5);
        op("batchnorm_bp").in(batch, batchMean, batchVariance, normal(2), normal(2), normal(4, 2)).ints(1, 1)
                .floats(EPSILON).gradientOf(in -> training(in[0], in[3], in[4]), 1).plain();
        op("batchnorm_bp").in(normal(2, 3), normal(3), variance, normal(3, 2)).ints(0, 0).floats(EPSILON)
                .fails("the gradient must have shape [2, 3]");

        // The CPU backend computes this op in FLOAT whatever the input.
        op("fused_batch_norm").in(normal(2, 4, 5, 3), normal(3), normal(3)).ints(0, 1).types(FLOAT);
        op("fused_batch_norm").in(normal(2, 3, 4, 5), normal(3), normal(3)).ints(1, 1).floats(0).types(FLOAT);
        op("fused_batch_norm").in(normal(2, 3, 4, 5), normal(3), normal(3), normal(3), variance).ints(1, 0)
                .floats(0.01).types(FLOAT);
        op("fused_batch_norm").in(normal(2, 3, 4, 5), normal(3), normal(3)).ints(0, 1)
                .fails("the gain must have shape [5]");

        // The variance is 5 and epsilon 4, so each deviation is divided by 3.
        op("rs_batch_norm").in(batch, values(3, 6), values(0, 1)).ints(1).floats(4)
                .expect(values(-1, -5, 1, -1, 3, 3, -3, 7).shape(4, 2), batchMean, batchVariance);
        op("rs_batch_norm_bp").in(batch, values(3, 6), batchMean, batchVariance, filled(1, 4, 2)).ints(1).floats(4)
                .expect(filled(0, 4, 2), values(0, 0), values(4, 4));
        op("rs_batch_norm_bp").in(batch, normal(2), batchMean.as(DOUBLE), batchVariance.as(DOUBLE), normal(4, 2))
                .ints(1).floats(EPSILON).gradientOf(in -> training(in[0], in[1], in[2]), 1).plain();
        // DL4J's own batch normalisation adds such an epsilon. In HALF it is subnormal.
        call("a tiny scalar", in -> in[0].add(0x1p-17).mul(1024)).in(filled(0, 2)).types(FLOATS).plain().needsJar();
        // A mean that dwarfs the spread, in channels that are split over blocks.
        call("variance, channels first", in -> variance(in[0], 1)).in(uniform(1000, 1001, 4, 2, 100, 99)).plain();
        call("variance, channels last", in -> variance(in[0], 2)).in(normal(50, 41, 35)).plain();

        // The floating-point arguments are the bias, alpha and beta, and the integer one is the window's radius.
        op("lrn").in(normal(2, 2, 3, 7)).floats(2, 0.25, 0.75).ints(2).types(FLOATS).inPlace();
        op("lrn").in(normal(1, 2, 2, 3)).floats(1, 1, 0.5).ints(5).plain();
        // Several blocks, segments of channels, and a window so wide that a block outgrows its shared memory.
        op("lrn").in(normal(2, 9, 7, 40)).floats(2, 0.25, 0.75).ints(2).types(FLOAT);
        op("lrn").in(normal(1, 6, 6, 300)).floats(2, 0.25, 0.75).ints(3).types(FLOAT).inPlace();
        op("lrn").in(normal(1, 1, 2, 2100)).floats(2, 0.25, 0.75).ints(70).types(DOUBLE).plain();
        op("lrn_bp").in(normal(1, 1, 2, 4100), filled(1.5, 1, 1, 2, 4100)).floats(2, 0.25, 0.75).ints(1).types(FLOAT)
                .plain();
        // The CPU backend's gradient is right only if the output's gradient is the same in all channels.
        op("lrn_bp").in(normal(2, 2, 3, 7), filled(1.5, 2, 2, 3, 7)).floats(2, 0.25, 0.75).ints(2).inPlace();
        op("lrn_bp").in(normal(1, 2, 2, 5), normal(1, 2, 2, 5)).floats(1, 0.3, 0.6).ints(1).gradientOf("lrn").plain();
        op("lrn").in(normal(1, 1, 1, 3)).floats(1, 1, 0.5).ints(-1).fails("the radius cannot be negative, but is -1");
    }

    private static INDArray[] training(INDArray x, INDArray gain, INDArray offset) {
        return Nd4j.exec(DynamicCustomOp.builder("rs_batch_norm").addInputs(x, gain, offset).addIntegerArguments(1)
                .addFloatingPointArguments(EPSILON).build());
    }

    /** From the fused op where there is one. The CPU backend gives it from a reduction in DOUBLE. */
    private static INDArray variance(INDArray x, int axis) {
        if (!Nd4j.getExecutioner().getCustomOperations().containsKey("rs_batch_norm")) {
            return x.castTo(DOUBLE).var(false, axis == 1 ? new int[] {0, 2, 3} : new int[] {0, 1}).castTo(x.dataType());
        }
        INDArray ones = Nd4j.ones(x.dataType(), x.size(axis));
        return Nd4j.exec(DynamicCustomOp.builder("rs_batch_norm").addInputs(x, ones, ones).addIntegerArguments(axis)
                .addFloatingPointArguments(EPSILON).build())[2];
    }
}
