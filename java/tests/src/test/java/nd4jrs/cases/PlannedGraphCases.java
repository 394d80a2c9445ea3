package nd4jrs.cases;

import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;

import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import nd4jrs.harness.CallCase;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import nd4jrs.plan.Spellings;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.SelfAttentionLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** The ops that SameDiff's plans put in place of primitive ones, and graphs that get them. */
final class PlannedGraphCases extends Cases {
    @Override
    protected void define() {
        // The variance is 5 and epsilon 4, so each deviation is divided by 3.
        op("rs_layer_norm").in(values(1, 3, 5, 7), values(3, 6, 3, 6), values(0, 0, 1, 1)).floats(4).types(FLOATS)
                .expect(values(-3, -2, 2, 7));
        op("rs_layer_norm").in(values(1, Double.NaN), values(1, 1)).floats(4).expect(values(Double.NaN, Double.NaN));
        op("rs_layer_norm").in(normal(3, 4), normal(4)).floats(-1).fails("epsilon cannot be negative");
        op("rs_layer_norm_bp").in(normal(2, 3, 5), normal(5), normal(5), normal(2, 3, 5)).floats(0.1)
                .gradientOf("rs_layer_norm");

        op("rs_layer_norm").in(values(1, 3, 5, 7), values(3, 6, 3, 6)).floats(4).ints(1)
                .expect(values(-3, -2, 1, 6), values(-3, -2, 1, 6).as(DataType.BFLOAT16));

        Input a = values(1, 2, -3, 4).shape(2, 2);
        Input b = values(1, 0, 2, 0, 1, -1).shape(2, 3);
        op("rs_linear").in(a, b, values(1, 1, 1), values(0, 1, 2, 3, 4, 5).shape(2, 3)).ints(1, 1).types(FLOATS)
                .expect(values(2, 4, 3, 3, 9, 5).shape(2, 3));
        // So thin that it takes no tiles. The second column is cut off by the ReLU.
        op("rs_linear").in(filled(1, 9000, 2), b, values(1, -5, 1), filled(2, 9000, 3)).ints(1, 1).types(FLOAT).plain()
                .expect(values(IntStream.range(0, 27000).mapToDouble(i -> i % 3 == 1 ? 2 : 4).toArray())
                        .shape(9000, 3));
        op("rs_linear").in(a, b).ints(4, 0).fails("the activation must be");
        op("rs_linear").in(a, b, normal(2)).ints(0, 1).fails("the bias must have shape [3]");
        op("rs_linear").in(a, b, normal(3)).ints(0, 0).fails("the residual must have shape [2, 3]");
        op("rs_bias_bp").in(a, values(1, 0, 2, 3).shape(2, 2)).types(FLOATS)
                .expect(values(-2, 4), values(1, 0, -3, 4).shape(2, 2));
        op("rs_bias_bp").in(a, b).fails("the ReLU's output must have shape [2, 2]");
        graph("two dense layers", x -> x[0].getSameDiff().nn.relu(x[0].mmul(x[1]).add(x[2]), 0).mmul(x[3]).add(x[4]))
                .in(normal(3, 4), normal(4, 5), normal(5), normal(5, 2), normal(2)).differentiates("rs_bias_bp");
        // Enough rows for the kernel that sums them in parts. The signs of the inputs decide the ReLU.
        graph("a tall ReLU", x -> x[0].getSameDiff().nn.relu(x[0].add(x[1]), 0).add(x[2]).mul(0.1))
                .in(normal(301, 132), normal(132), normal(132)).types(DataType.FLOAT);

        // x times the normal distribution function, from tables of that.
        op("rs_gelu").in(values(-6, -1, 0, 2)).floats(Math.sqrt(0.5)).types(FLOATS)
                .expect(values(-6 * 9.865876450376982e-10, -0.15865525393145705, 0, 2 * 0.9772498680518208));
        op("rs_gelu").in(values(-1, 2)).floats(0.75, 0.125)
                .expect(values(-0.5 * (1 + Math.tanh(-0.875)), 1 + Math.tanh(2.5)));
        op("rs_gelu_bp").in(normal(3, 5), normal(3, 5)).floats(0.7).gradientOf("rs_gelu");
        op("rs_gelu_bp").in(normal(3, 5), normal(3, 5)).floats(0.8, 0.04).gradientOf("rs_gelu");

        graph("layer norm", x -> Spellings.layerNorm(x[0], x[1], x[2])).in(normal(3, 8), normal(8), normal(8));
        graph("GELU", x -> Spellings.gelu(x[0].mmul(x[1]).add(x[2]))).in(normal(3, 4), normal(4, 5), normal(5));
        graph("attention", x -> Spellings.attention(x[0], x[1], x[2]))
                .in(normal(2, 2, 3, 4), normal(2, 2, 5, 4), normal(2, 2, 5, 4));

        calls("DL4J's SameDiff layers", PlannedGraphCases::trainLayers).in(normal(2, 3, 5), normal(2, 2))
                .types(DataType.DOUBLE).tolerance(DataType.DOUBLE, 1e-9).plain();
    }

    /** Takes enough steps for the layers' plans to be replayed. Gives the parameters and the predictions. */
    private static INDArray[] trainLayers(INDArray[] batch) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1)
                .dataType(DataType.DOUBLE).updater(new Sgd(0.1)).activation(Activation.TANH).list()
                .layer(new SelfAttentionLayer.Builder().nOut(4).nHeads(2).projectInput(true).build())
                .layer(new SelfAttentionLayer.Builder().nIn(4).nOut(4).nHeads(1).projectInput(false).build())
                .layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                .layer(new OutputLayer.Builder(LossFunction.MSE).nOut(2).build())
                .setInputType(InputType.recurrent(3)).build());
        network.init();
        IntStream.range(0, 6).forEach(step -> network.fit(batch[0].dup(), batch[1].dup()));
        return new INDArray[] {network.params(), network.output(batch[0].dup())};
    }

    /** A graph's output, and then the gradients of a loss of that. */
    private CallCase graph(String name, Function<SDVariable[], SDVariable> definition) {
        return calls("planned " + name, in -> {
            SameDiff sd = SameDiff.create();
            String[] names = IntStream.range(0, in.length).mapToObj(i -> "input" + i).toArray(String[]::new);
            SDVariable output = definition.apply(IntStream.range(0, in.length)
                    .mapToObj(i -> sd.var(names[i], in[i].dup())).toArray(SDVariable[]::new));
            sd.setLossVariables(sd.math.sin(output).sum());
            INDArray result = output.eval();
            Map<String, INDArray> gradients = sd.calculateGradients(Map.of(), names);
            return Stream.concat(Stream.of(result), Stream.of(names).map(gradients::get)).toArray(INDArray[]::new);
        }).types(DataType.DOUBLE).plain();
    }
}
