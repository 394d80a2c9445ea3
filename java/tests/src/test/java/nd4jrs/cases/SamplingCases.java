package nd4jrs.cases;

import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.random.custom.RandomExponential;
import org.nd4j.linalg.factory.Nd4j;

/** Random custom ops, where a seed fixes the result. {@code DistributionsTest} has the rest. */
final class SamplingCases extends Cases {
    @Override
    protected void define() {
        op("random_normal").in(indices(5, 7)).floats(1, 2).types(FLOAT);
        op("random_normal").in(values(4)).out(filled(0, 4)).floats(0, 1).tolerance(1e-6);
        op("random_normal").in(indices(5, -7)).floats(1, 2).fails("[5, -7] has a negative size");
        op("random_bernoulli").in(indices(5, 7)).floats(0.25).types(FLOAT);
        op("random_exponential").in(indices(5, 7)).floats(2).types(FLOAT);
        calls("the generator stays", in -> new INDArray[] {
            Nd4j.exec(new RandomExponential(2, FLOAT, 5))[0], Nd4j.rand(FLOAT, 5),
        }).types(FLOAT).plain();

        op("randomuniform").in(indices(5, 7)).floats(-1, 3).types(FLOAT);
        op("randomuniform").in(indices(5, 7)).floats(-1, 3).ints(DOUBLE.toInt(), 42).types(DOUBLE);
        op("randomuniform").in(indices(5, 7), scalar(-1), scalar(3)).ints(FLOAT.toInt()).types(FLOAT);
        op("randomuniform").in(indices(5, 7), scalar(-9), scalar(30)).ints(INT64.toInt()).types(INT64);
        op("randomuniform").in(indices(5, 7)).floats(2, 30).ints(INT32.toInt()).types(INT32);
        op("randomuniform").in(indices(3)).types(FLOAT);

        op("random_poisson").in(indices(5, 7), values(3.5)).ints(7);
        op("random_poisson").in(indices(40), scalar(20));
        op("random_poisson").in(indices(4), indices(2)).fails("needs floating-point settings");
        op("random_gamma").in(indices(2), values(0, INF), values(1, 2, 3).shape(3, 1))
                .expect(values(0, INF, 0, INF, 0, INF, 0, INF, 0, INF, 0, INF).shape(2, 3, 2));

        // The CPU backend picks class 0 whenever no noisy logit is positive, which these are too large for.
        op("random_multinomial").in(uniform(3, 5, 3, 4), indices(9).shape()).ints(0);
        op("random_multinomial").in(uniform(3, 5, 3, 4), indices(9).shape()).ints(-1, INT32.toInt());
        op("random_multinomial").in(values(-90, -50, -INF).shape(1, 3), indices(4).shape()).ints(0)
                .expect(filled(1, 1, 4).as(INT64));
        // Several threads share a sample, and then several warps.
        op("random_multinomial").in(uniform(3, 5, 2, 70), indices(5).shape()).ints(0).plain();
        op("random_multinomial").in(uniform(3, 5, 2, 4200), indices(3).shape()).ints(0).types(FLOAT).plain();
        op("random_multinomial").in(normal(3, 4), indices(0).shape()).fails("cannot draw 0 samples");

        op("random_shuffle").in(distinct(20)).types(FLOAT, INT32).inPlace();
        op("random_shuffle").in(distinct(9, 2, 3));
        op("random_crop").in(values(1, 2, 3, 4).shape(2, 2), indices(2, 2)).expect(values(1, 2, 3, 4).shape(2, 2));
        op("random_crop").in(normal(3, 4), indices(2, 5)).fails("no part of shape [2, 5]");

        op("get_seed").types(INT64);
        // On the CPU backend it changes only a copy of the generator.
        call("set_seed", in -> {
            Nd4j.exec(DynamicCustomOp.builder("set_seed").addInputs(in[0]).build());
            return Nd4j.exec(DynamicCustomOp.builder("get_seed").build())[0];
        }).in(longs(1L << 40).shape()).types(INT64).expect(longs(1L << 40).shape()).covers("set_seed");

        op("dropout").in(normal(5, 7)).floats(0.75).ints(11).types(FLOATS).inPlace();
        op("dropout").in(normal(5, 7)).floats(1).ints(11);
        op("dropout").in(normal(5)).floats(0).ints(11).fails("must be in (0, 1], but is 0");
        op("dropout_bp").in(normal(5, 7), normal(5, 7)).floats(0.75).ints(11).types(FLOAT);
        op("dropout_bp").in(values(0, 0, 0, 0, 1, 2), normal(6)).floats(0.5).ints(11).gradientOf("dropout");
        op("dropout_bp").in(normal(6), normal(6)).floats(1).ints(11).gradientOf("dropout");

        // The CPU backend adds 1 to a broadcast mask, and multiplies alpha dropout's gradient by the forward result.
        // So these two are judged by plain dropout, which is judged above.
        call("dropout by a smaller mask", in -> run("dropout", 0.5, in[0], Nd4j.createFromArray(1, 7))
                .sub(in[0].mul(run("dropout", 0.5, Nd4j.ones(in[0].dataType(), 1, 7)))))
                .in(normal(5, 7)).expect(filled(0, 5, 7));
        // Alpha dropout has no custom op of its own. It scales what dropout keeps, and adds constants. The terms
        // that cancel here are normal numbers, scaled by up to 3.
        call("alpha_dropout_bp", in -> run("alpha_dropout_bp", 0.5, in)
                .sub(run("dropout", 0.5, in[0].add(in[1])).sub(run("dropout", 0.5, in[0])).mul(1.5)))
                .in(normal(5, 7), normal(5, 7)).expect(filled(0, 5, 7)).differentiates("alpha_dropout_bp")
                .cancels(1).tolerance(DOUBLE, 1e-12).tolerance(FLOAT, 1e-6);
    }

    private static INDArray run(String dropout, double kept, INDArray... inputs) {
        return Nd4j.exec(DynamicCustomOp.builder(dropout).addInputs(inputs)
                .addFloatingPointArguments(kept, 3.0, 5.0, 7.0).addIntegerArguments(11).build())[0];
    }
}
