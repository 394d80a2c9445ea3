package nd4jrs.cases;

import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.DOUBLE;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Arrays;
import nd4jrs.harness.Cases;
import org.deeplearning4j.nn.api.OptimizationAlgorithm;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.Op;
import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.reduce.Mmul;
import org.nd4j.linalg.api.ops.impl.reduce.same.Prod;
import org.nd4j.linalg.api.ops.impl.reduce3.EuclideanDistance;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.BooleanIndexing;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Op objects that ND4J's CUDA executioner reads differently from its CPU one, or that ND4J builds wrongly. */
final class OpObjectCases extends Cases {
    private static final int STEPS = 6;

    @Override
    protected boolean needsJar() {
        return true;
    }

    @Override
    protected void define() {
        for (OptimizationAlgorithm algorithm : OptimizationAlgorithm.values()) {
            call(algorithm.name(), in -> scores(algorithm, in[0], in[1], in[2]))
                    .in(normal(1, 13), normal(5, 2), normal(5, 1))
                    .tolerance(FLOAT, 1e-4).tolerance(DOUBLE, 1e-9).plain();
        }
        // The CPU backend runs IsFinite in its place, which only the line search may count on.
        call("eps", in -> in[0].eps(in[1])).in(values(1, 2, 3), values(1, 5, 0)).expect(values(1, 0, 0).as(BOOL));

        call("a reduction with its axes in y", in -> withAxesInY(in[0], 1)).in(normal(2, 3));
        call("a whole reduction with its axes in y", in -> withAxesInY(in[0], 0)).in(normal(3));
        // The CPU backend keeps the result of one element that the importer offers.
        call("a reduction along no axes", in -> alongNoAxes(in[0])).in(values(1, 2, 3)).expect(values(1, 2, 3));
        // As the importer builds it. SameDiff recycles outputs, so what they hold must not count.
        call("a graph's product with a beta", in -> withBeta(in[0])).in(values(1, 2, 3, 4).shape(2, 2))
                .expect(values(7, 10, 15, 22).shape(2, 2));
        call("all pairs into a given result", in -> allPairs(in[0], in[1])).in(normal(2, 4), normal(3, 4));
        call("an index along an axis of size 1", in -> BooleanIndexing.firstIndex(in[0], Conditions.greaterThan(1), 0))
                .in(values(2, 0, 3).shape(1, 3));

        // The CPU backend takes every format for NCDHW.
        call("upsampling3d in a graph", OpObjectCases::upsampledChannelsLast).in(values(1, 2).shape(1, 1, 1, 1, 2))
                .expect(values(1, 2, 1, 2).shape(1, 2, 1, 1, 2));
        call("upsampling3d", in -> Nd4j.cnn().upsampling3d(in[0], true, 2, 1, 1)).in(normal(1, 2, 1, 2, 1));
        call("upsampling3d", in -> Nd4j.cnn().upsampling3d(in[0], false, 2, 1, 1)).in(normal(1, 2, 1, 2, 1))
                .fails("cannot send the format NDHWC");
    }

    private static INDArray scores(OptimizationAlgorithm algorithm, INDArray parameters, INDArray x, INDArray y) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .dataType(x.dataType()).optimizationAlgo(algorithm).updater(new Sgd(0.1))
                .list(new DenseLayer.Builder().nIn(2).nOut(3).activation(Activation.TANH).build(),
                        new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(1).activation(Activation.IDENTITY)
                                .build())
                .build());
        network.init(parameters, true);
        DataSet data = new DataSet(x.dup(), y.dup());
        double[] scores = new double[STEPS];
        for (int step = 0; step < STEPS; step++) {
            network.fit(data);
            scores[step] = network.score(data);
        }
        if (scores[STEPS - 1] >= scores[0]) {
            throw new AssertionError("the score did not fall: " + Arrays.toString(scores));
        }
        return Nd4j.createFromArray(scores).castTo(x.dataType());
    }

    /** As TensorFlow's importer builds it. */
    private static INDArray withAxesInY(INDArray x, int axis) {
        Prod product = new Prod(x, axis);
        product.setY(Nd4j.createFromArray(axis));
        Nd4j.getExecutioner().exec((Op) product);
        return product.z();
    }

    private static INDArray alongNoAxes(INDArray x) {
        SameDiff graph = SameDiff.create();
        Prod product = new Prod(graph, graph.constant(x.dup()), false, new int[0]);
        product.setEmptyReduce(true);
        product.setX(x);
        product.setZ(Nd4j.scalar(x.dataType(), 0));
        return Nd4j.getExecutioner().exec((Op) product);
    }

    private static INDArray withBeta(INDArray x) {
        SameDiff graph = SameDiff.create();
        SDVariable factor = graph.constant(x.dup());
        OpContext context = Nd4j.getExecutioner().buildContext();
        context.setInputArrays(x, x);
        context.setOutputArrays(Nd4j.ones(x.dataType(), 2, 2));
        context.setTArguments(1, 1);
        return Nd4j.exec(new Mmul(graph, factor, factor), context)[0];
    }

    private static INDArray allPairs(INDArray x, INDArray y) {
        INDArray result = Nd4j.create(x.dataType(), x.rows(), y.rows());
        return Nd4j.exec(new EuclideanDistance(x, y, result, true, 1));
    }

    private static INDArray upsampledChannelsLast(INDArray[] in) {
        SameDiff graph = SameDiff.create();
        return graph.cnn.upsampling3d(graph.constant(in[0].dup()), false, 2, 1, 1).eval();
    }
}
