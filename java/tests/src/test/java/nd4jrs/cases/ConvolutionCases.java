package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/**
 * The arguments are kernel, stride, padding and dilation for each axis, then the padding mode (valid, same, causal), 1
 * for channels last, and the weight format (taps first, OI then taps, O then taps then I).
 */
final class ConvolutionCases extends Cases {
    @Override
    protected void define() {
        long[] plain = {3, 2, 1, 1, 0, 0, 1, 1, 0};
        op("conv2d").in(normal(2, 3, 5, 4), normal(3, 2, 3, 4), normal(4)).ints(plain).types(FLOATS);
        op("conv2d_bp").in(normal(2, 3, 5, 4), normal(3, 2, 3, 4), normal(1, 4), normal(2, 4, 3, 3)).ints(plain)
                .types(FLOATS);
        both("conv2d", normal(2, 7, 6, 3), normal(5, 3, 3, 3), normal(2, 4, 3, 5), 3, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);
        both("conv2d", normal(1, 2, 9, 8), normal(3, 3, 2, 2), normal(1, 3, 4, 3), 3, 2, 2, 3, 1, 2, 2, 3, 0, 0, 2);
        // A stride beyond the kernel leaves pixels unused, and makes "same" padding negative.
        both("conv2d", normal(2, 2, 8, 6), normal(1, 1, 2, 3), normal(2, 3, 2, 3), 1, 1, 4, 2, 0, 0, 1, 1, 1);
        both("conv2d", normal(2, 3, 3, 4), normal(1, 1, 4, 5), normal(2, 3, 3, 5), 1, 1, 1, 1, 0, 0, 1, 1, 0, 1);
        both("conv2d", normal(2, 1, 4, 4), normal(2, 2, 1, 1), normal(2, 1, 5, 5), 2, 2, 1, 1, 1, 1, 1, 1, 0);
        // Winograd's method can take these, with patches that overhang.
        both("conv2d", normal(2, 3, 5, 7), normal(4, 3, 3, 3), normal(2, 4, 5, 5), 3, 3, 1, 1, 1, 0, 1, 1, 0, 0, 1);
        op("conv2d").in(normal(2, 3, 4, 5), normal(3, 3, 5, 2), normal(2)).ints(3, 3, 1, 1, 0, 0, 1, 1, 1, 1);
        op("conv2d").in(normal(1, 2, 4, 4), normal(3, 2, 2, 2)).ints(-1, -1, 1, 1, 0, 0, 1, 1, 0).plain();
        op("conv2d").in(empty(0, 3, 5, 4), normal(3, 2, 3, 4)).ints(plain).plain().expect(empty(0, 4, 3, 3));
        op("conv2d_bp").in(normal(1, 2, 5, 4), normal(3, 2, 2, 2), normal(2), normal(1, 2, 3, 2))
                .ints(3, 2, 2, 2, 0, 0, 1, 1, 1).gradientOf("conv2d").plain();
        op("pointwise_conv2d").in(normal(2, 3, 4, 5), normal(1, 1, 3, 2), normal(2));
        op("pointwise_conv2d").in(normal(2, 3, 4, 5), normal(2, 5, 1, 1)).ints(1, 1).plain();

        op("conv2d").in(normal(2, 3, 5), normal(3, 2, 3, 4)).ints(plain).fails("rank 4, but is FLOAT[2, 3, 5]")
                .types(FLOAT);
        op("conv2d").in(normal(2, 2, 5, 4), normal(3, 2, 3, 4)).ints(plain).fails("are for 3 input channels");
        op("conv2d").in(normal(2, 3, 5, 4), normal(2, 2, 3, 4)).ints(plain).fails("the kernel size is 3");
        op("conv2d").in(normal(2, 3, 2, 4), normal(3, 2, 3, 4)).ints(plain).fails("3 does not fit an image of 2");
        op("conv2d").in(normal(2, 3, 5, 4), normal(3, 2, 3, 4), normal(3)).ints(plain).fails("must be 4 values");
        op("conv2d_bp").in(normal(2, 3, 5, 4), normal(3, 2, 3, 4), normal(2, 4, 3, 4)).ints(plain)
                .fails("the gradient must have shape [2, 4, 3, 3]");

        both("conv1d", normal(2, 3, 9), normal(3, 3, 4), normal(2, 4, 4), 3, 2, 1, 2, 0);
        both("conv1d", normal(2, 7, 3), normal(3, 3, 2), normal(2, 4, 2), 3, 2, 0, 2, 2, 1);
        // One channel of one long signal.
        both("conv1d", normal(1, 1, 30), normal(11, 1, 1), normal(1, 1, 15), 11, 2, 0, 1, 1);
        // More taps than a mask has bits.
        both("conv1d", normal(1, 2, 40), normal(34, 2, 2), normal(1, 2, 40), 34, 1, 0, 1, 1);
        // The CPU backend refuses all but the first weight format in one dimension.
        op("conv1d").in(values(1, 2, 3).shape(1, 1, 3), values(1, 10, 2, 0).shape(2, 1, 2)).ints(2, 1, 0, 1, 0, 0, 1)
                .expect(values(21, 32, 2, 4).shape(1, 2, 2));
        op("conv1d_bp").in(normal(1, 2, 6), normal(3, 2, 2), normal(3), normal(1, 3, 6)).ints(2, 1, 0, 2, 2, 0, 2)
                .gradientOf("conv1d").plain();

        long[] volume = {2, 3, 2, 1, 2, 1, 1, 1, 0, 1, 1, 2, 0};
        both("conv3dnew", normal(2, 2, 3, 5, 4), normal(2, 3, 2, 2, 3), normal(2, 3, 4, 3, 2), volume);
        both("conv3dnew", normal(1, 3, 4, 3, 2), normal(3, 2, 2, 2, 3), normal(1, 2, 2, 3, 3),
                2, 2, 3, 2, 2, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1);
        op("conv3dnew_bp").in(normal(1, 1, 2, 3, 3), normal(2, 3, 2, 1, 2), normal(1, 2, 3, 2, 1)).ints(volume)
                .gradientOf("conv3dnew").plain();
        op("conv3dnew").in(normal(1, 1, 2, 2, 2), normal(1, 1, 1, 1, 1)).ints(1, 1, 1, 1, 1, 1, 0, 0, 0, 1, 1, 1, 2)
                .fails("padding mode 2");

        long[] doubling = {3, 2, 2, 2, 1, 0, 1, 1, 0};
        op("deconv2d").in(normal(2, 3, 3, 2), normal(3, 2, 4, 3), normal(4)).ints(doubling).types(FLOATS);
        both("deconv2d", normal(2, 3, 2, 3), normal(3, 2, 3, 3), normal(2, 6, 4, 2), 3, 3, 2, 2, 0, 0, 1, 1, 1, 1, 1);
        // Some pixels get the bias alone.
        op("deconv2d").in(normal(1, 2, 3, 3), normal(2, 2, 2, 3), normal(3)).ints(2, 2, 3, 2, 0, 0, 1, 2, 0, 0, 2);
        op("deconv2d_bp").in(normal(1, 2, 3, 2), normal(3, 2, 2, 2), normal(2), normal(1, 2, 5, 4)).ints(doubling)
                .gradientOf("deconv2d").plain();
        op("deconv2d").in(normal(1, 1, 1, 1), normal(1, 1, 1, 1)).ints(1, 1, 1, 1, 2, 2, 1, 1, 0)
                .fails("would give an output of -3");
        long[] widening = {2, 2, 3, 2, 1, 2, 0, 0, 1, 1, 2, 1, 0};
        both("deconv3d", normal(2, 3, 2, 2, 3), normal(2, 2, 3, 2, 3), normal(2, 2, 4, 4, 5), widening);
        op("deconv3d_bp").in(normal(1, 2, 1, 2, 2), normal(2, 2, 3, 1, 2), normal(1), normal(1, 1, 2, 4, 3))
                .ints(widening).gradientOf("deconv3d").plain();

        // The phases share a launch. Here the shortest has no last tile, or no last part of a split depth.
        op("deconv2d").in(integers(-2, 2, 1, 4, 8, 8), integers(-2, 2, 3, 3, 40, 4), integers(-2, 2, 40))
                .ints(3, 3, 2, 2, 0, 0, 1, 1, 0).types(FLOATS).plain();
        op("deconv2d").in(integers(-1, 1, 1, 2, 2, 1024), integers(-1, 1, 3, 3, 8, 1024), integers(-2, 2, 8))
                .ints(3, 3, 2, 2, 1, 0, 1, 1, 0, 1).types(FLOATS).plain();
        op("deconv3d").in(integers(-2, 2, 2, 3, 2, 3, 2), integers(-2, 2, 3, 4, 2, 2, 3), integers(-2, 2, 2))
                .ints(3, 4, 2, 2, 2, 2, 0, 1, 0, 1, 1, 3, 0).types(FLOATS);

        long[] same = {3, 3, 2, 2, 0, 0, 1, 1, 1, 1};
        op("deconv2d_tf").in(indices(2, 6, 4, 3), normal(3, 3, 3, 2), normal(2, 3, 2, 2)).ints(same);
        op("conv2d_input_bp").in(indices(2, 5, 4, 3), normal(3, 3, 3, 2), normal(2, 3, 2, 2)).ints(same);
        // This and the like case below subtract sums of products of normal numbers.
        call("conv2d_input_bp by finite differences", in -> inputGradientError(in, same)).plain()
                .in(normal(2, 5, 4, 3), normal(3, 3, 3, 2), normal(2, 3, 2, 2), normal(2, 5, 4, 3)).types(DOUBLE)
                .expect(filled(0, 1)).cancels(1).tolerance(DOUBLE, 1e-12).differentiates("conv2d_input_bp");
        op("deconv2d_tf").in(indices(2, -6, 4, 3), normal(3, 3, 3, 2), normal(2, 3, 2, 2)).ints(same)
                .fails("[2, -6, 4, 3] has a negative size");

        op("depthwise_conv2d").in(normal(2, 3, 5, 4), normal(3, 2, 3, 2), normal(6)).ints(plain).types(FLOATS);
        both("depthwise_conv2d", normal(2, 5, 6, 3), normal(3, 3, 3, 1), normal(2, 3, 3, 3), same);
        both("depthwise_conv2d", normal(2, 3, 6, 5), normal(2, 3, 2, 2), normal(2, 6, 3, 3),
                2, 2, 2, 1, 1, 0, 2, 2, 0, 0, 1);
        // More weights than a block sums.
        both("depthwise_conv2d", normal(5, 2, 7, 6), normal(4, 3, 2, 2), normal(5, 4, 7, 6), 4, 3, 1, 1, 0, 0, 1, 1, 1);
        both("conv3dnew", normal(2, 1, 4, 3, 3), normal(2, 3, 2, 1, 1), normal(2, 1, 2, 3, 3),
                2, 3, 2, 2, 1, 1, 0, 0, 0, 1, 1, 1, 1);
        // Groups that are wide enough to be matrix products.
        both("depthwise_conv2d", normal(1, 2, 4, 4), normal(3, 2, 2, 17), normal(1, 34, 2, 3), plain);
        op("depthwise_conv2d_bp").in(normal(1, 2, 4, 3), normal(3, 2, 2, 2), normal(4), normal(1, 4, 2, 2)).ints(plain)
                .gradientOf("depthwise_conv2d").plain();

        op("sconv2d").in(normal(2, 3, 5, 4), normal(3, 2, 3, 2), normal(1, 1, 6, 4), normal(4)).ints(plain);
        op("sconv2d").in(normal(2, 5, 4, 3), normal(3, 3, 3, 2), normal(6)).ints(same).plain();
        op("sconv2d_bp").in(normal(2, 5, 4, 3), normal(2, 3, 2, 4), normal(3, 3, 3, 2), normal(1, 1, 6, 4), normal(4))
                .ints(same);
        op("sconv2d_bp").in(normal(2, 3, 5, 4), normal(2, 6, 3, 3), normal(3, 2, 3, 2), normal(6)).ints(plain).plain();
        // With one input channel, the CPU backend skips the pointwise stage.
        op("sconv2d").in(filled(1, 1, 1, 3, 2), filled(1, 3, 2, 1, 1), filled(2, 1, 1, 1, 1)).ints(plain)
                .expect(filled(12, 1, 1, 1, 1));
        call("sconv2d_bp by finite differences", ConvolutionCases::separableError).plain()
                .in(normal(1, 2, 4, 3), normal(1, 3, 2, 2), normal(3, 2, 2, 2), normal(1, 1, 4, 3), normal(3))
                .types(DOUBLE).expect(filled(0, 4)).cancels(1).tolerance(DOUBLE, 1e-12).differentiates("sconv2d_bp");
    }

    private void both(String name, Input image, Input weights, Input gradient, long... arguments) {
        op(name).in(image, weights).ints(arguments).types(FLOAT);
        op(name + "_bp").in(image, weights, gradient).ints(arguments);
    }

    /** The inputs are the image, the weights, the output's gradient, and a step for the image. */
    private static INDArray inputGradientError(INDArray[] in, long[] arguments) {
        INDArray slopes = exec("conv2d_input_bp", arguments, Nd4j.createFromArray(in[0].shape()), in[1], in[2]);
        INDArray moved = exec("conv2d", arguments, in[0].add(in[3]), in[1]);
        INDArray change = moved.sub(exec("conv2d", arguments, in[0], in[1]));
        return change.mul(in[2]).sum().sub(slopes.mul(in[3]).sum()).reshape(1);
    }

    private static INDArray exec(String name, long[] arguments, INDArray... inputs) {
        DynamicCustomOp op = DynamicCustomOp.builder(name).addInputs(inputs).build();
        op.addIArgument(arguments);
        return Nd4j.exec(op)[0];
    }

    /**
     * For each operand, how far its gradient is from the change that doubling the operand makes. The op is linear in
     * each. {@code gradientOf} cannot do this, as the output's gradient is not the last input.
     */
    private static INDArray separableError(INDArray[] in) {
        INDArray[] gradients = separable("sconv2d_bp", in);
        INDArray[] operands = {in[0], in[2], in[3], in[4]};
        INDArray base = separable("sconv2d", operands)[0];
        double[] errors = new double[operands.length];
        for (int i = 0; i < errors.length; i++) {
            INDArray[] moved = operands.clone();
            moved[i] = operands[i].mul(2);
            double change = separable("sconv2d", moved)[0].sub(base).mul(in[1]).sumNumber().doubleValue();
            errors[i] = change - gradients[i].mul(operands[i]).sumNumber().doubleValue();
        }
        return Nd4j.createFromArray(errors);
    }

    private static INDArray[] separable(String name, INDArray[] in) {
        return Nd4j.exec(DynamicCustomOp.builder(name).addInputs(in).addIntegerArguments(3, 2, 1, 1, 0, 0, 1, 1, 0)
                .build());
    }
}
