package nd4jrs.cases;

import static nd4jrs.harness.Family.RANDOM;
import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.List;
import nd4jrs.examples.Models;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Layout;
import nd4jrs.harness.LegacyCase;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A seed must give the stream that it gives on the CPU backend. The harness seeds before every run. */
final class RandomCases extends Cases {
    @Override
    protected void define() {
        draw(0, "UniformDistribution").out(filled(0, 5, 7)).extras(-1, 3);
        draw(0, "UniformDistribution").out(filled(0, 300, 301)).extras(0, 1);
        draw(2, "DropOutInverted").in(normal(5, 7)).extras(0.75).inPlace();
        draw(4, "Linspace").out(filled(0, 11)).extras(-1, 4, 0);
        draw(4, "Linspace").out(filled(0, 11)).extras(-1, 0, 0.25);
        draw(6, "GaussianDistribution").out(filled(0, 4, 6)).extras(1, 2);
        draw(6, "GaussianDistribution").out(filled(0, 5, 7)).extras(0, 1);
        draw(6, "GaussianDistribution").out(filled(0, 300, 301)).extras(0, 1);
        draw(7, "BernoulliDistribution").out(filled(0, 5, 7)).extras(0.25);
        draw(7, "BernoulliDistribution").in(uniform(0, 1, 5, 7)).extras(0);
        draw(1, "DropOut").in(normal(5, 7)).extras(0.75).types(FLOATS).inPlace();
        draw(3, "ProbablisticMerge").in(normal(5, 7), normal(5, 7)).extras(0.25);
        draw(12, "AlphaDropOut").in(normal(5, 7)).extras(0.75, 1.25, 0.5, -1.75).inPlace();
        draw(5, "Choice").in(distinct(5), values(0.125, 0, 0.5, 0.25, 0.125)).out(filled(0, 9, 7)).extras(0);
        draw(5, "Choice").in(distinct(2), values(0.25, 0.25)).out(filled(0, 20)).extras(0);
        draw(5, "Choice").in(values(3), values(1)).out(filled(0, 3)).extras(0);
        draw(5, "Choice").in(distinct(3), values(0.5, 0.5)).out(filled(0, 3)).extras(0).fails("cannot choose from");
        draw(6, "GaussianDistribution").in(normal(5, 7), normal(5, 7)).extras(0, 2);
        draw(8, "BinomialDistribution").out(filled(0, 5, 7)).extras(6, 0.25);
        draw(8, "BinomialDistribution").in(filled(0, 5, 7), values(0.125, 0.5, 0.875, 1)).extras(3, 0);
        draw(8, "BinomialDistribution").in(filled(0, 5), values(0.5)).extras(3, 0).fails("3 trials need");
        draw(9, "BinomialDistributionEx").out(filled(0, 5, 7)).extras(6, 0.25);
        draw(9, "BinomialDistributionEx").in(filled(0, 5, 7), uniform(0, 1, 5, 7)).extras(6, 0);
        draw(10, "LogNormalDistribution").out(filled(0, 5, 7)).extras(0.5, 0.25);
        draw(11, "TruncatedNormalDistribution").out(filled(0, 25, 21)).extras(1, 2);
        draw(13, "ExponentialDistribution").out(filled(0, 5, 7)).extras(2);
        draw(13, "ExponentialDistribution").in(normal(5, 7)).extras(2);
        draw(14, "ExponentialDistributionInv").out(filled(0, 5, 7)).extras(2);
        draw(14, "ExponentialDistributionInv").in(uniform(0, 0.9, 5, 7)).extras(2);
        draw(15, "PoissonDistribution").in(values(-1, 1, 2.5, 4)).extras(0.5);
        draw(16, "GammaDistribution").in(values(-1, 0.5, 1, 2)).extras(1.5, 0.5);
        draw(1, "DropOut").out(filled(0, 3)).extras(0.5).fails("an input array is missing");

        calls("one stream through several ops", in -> new INDArray[] {
            Nd4j.rand(FLOAT, 3, 5), Nd4j.randn(FLOAT, 7),
            Nd4j.rand(Nd4j.create(DOUBLE, new long[] {4, 2}, 'f')),
            Nd4j.createFromArray(Nd4j.getRandom().nextLong(), (long) Nd4j.getRandom().nextInt()),
            Nd4j.createFromArray(Nd4j.getRandom().nextFloat()), Nd4j.rand(FLOAT, 6),
        }).types(FLOAT).plain();

        for (WeightInit scheme : List.of(WeightInit.XAVIER, WeightInit.XAVIER_UNIFORM, WeightInit.RELU)) {
            call("weight initialisation " + scheme, in -> scheme.getWeightInitFunction()
                    .init(20, 30, new long[] {20, 30}, 'f', in[0].dup())).in(filled(0, 1, 600)).plain().tolerance(1e-6);
        }
        call("LeNet's first weights", in -> Models.lenet(FLOAT, 1e-3).params()).types(FLOAT).plain();
    }

    /** The index of a draw follows memory order, so only c-like layouts give the plain run's values. */
    private LegacyCase draw(int number, String name) {
        return legacy(RANDOM, number, name).layouts(Layout.C, Layout.OFFSET, Layout.GAPPED).tolerance(1e-6);
    }
}
