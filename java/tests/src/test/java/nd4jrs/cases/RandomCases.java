package nd4jrs.cases;

import static nd4jrs.harness.Family.RANDOM;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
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
