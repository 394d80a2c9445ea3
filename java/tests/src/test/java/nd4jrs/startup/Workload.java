package nd4jrs.startup;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.dropout.Dropout;
import org.deeplearning4j.nn.conf.dropout.IDropout;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.LocalResponseNormalization;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.conf.layers.SubsamplingLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.ops.transforms.Transforms;

/**
 * A user's program that runs on every version of ND4J and on either backend, and prints its results.
 *
 * <p>It takes a folder, and then the parts to run. The first run in a folder writes a model and an npy file there, and
 * every run reads those, so later runs show that they can open what another backend wrote.
 */
final class Workload {
    static final String RESULT = "result ";

    private static final int STEPS = 3;
    private static final int BATCH = 6;

    private final File folder;
    private final Random random = new Random(1);

    private Workload(File folder) {
        this.folder = folder;
    }

    public static void main(String[] args) throws ReflectiveOperationException {
        System.out.println("backend: " + Nd4j.getBackend().getClass().getSimpleName());
        for (String part : Arrays.asList(args).subList(1, args.length)) {
            Nd4j.getRandom().setSeed(1);
            Workload.class.getDeclaredMethod(part).invoke(new Workload(new File(args[0])));
        }
    }

    void images() throws IOException, ReflectiveOperationException {
        MultiLayerNetwork network = new MultiLayerNetwork(layers()
                .layer(new ConvolutionLayer.Builder(3, 3).nOut(6).activation(Activation.IDENTITY).build())
                .layer(new BatchNormalization.Builder().build())
                .layer(new ConvolutionLayer.Builder(3, 3).nOut(6).build())
                .layer(new LocalResponseNormalization.Builder().build())
                .layer(new SubsamplingLayer.Builder(2, 2).stride(2, 2).build())
                .layer(new DenseLayer.Builder().nOut(8).build())
                .layer(new OutputLayer.Builder(LossFunction.MSE).nOut(3).dropOut(0.7).build())
                .setInputType(InputType.convolutional(8, 8, 2)).build());
        INDArray images = uniform(BATCH, 2, 8, 8);
        train("images", network, images, uniform(BATCH, 3));

        File first = new File(folder, "first.zip");
        File own = first.exists() ? new File(folder, "later.zip") : first;
        network.save(own, true);
        print("first model", MultiLayerNetwork.load(first, true).output(images));
        print("own model", MultiLayerNetwork.load(own, true).output(images));
    }

    void sequences() throws ReflectiveOperationException {
        MultiLayerNetwork network = new MultiLayerNetwork(layers()
                .layer(new LSTM.Builder().nIn(4).nOut(5).build())
                .layer(new RnnOutputLayer.Builder(LossFunction.MSE).nIn(5).nOut(3).build()).build());
        train("sequences", network, uniform(BATCH, 4, 7), uniform(BATCH, 3, 7));
    }

    void npy() throws IOException {
        File first = new File(folder, "first.npy");
        File own = first.exists() ? new File(folder, "later.npy") : first;
        Nd4j.writeAsNumpy(uniform(3, 4), own);
        print("first npy", Nd4j.createFromNpyFile(first));
        print("own npy", Nd4j.createFromNpyFile(own));
    }

    void lapack() {
        INDArray root = uniform(4, 4);
        INDArray matrix = root.mmul(root.transpose()).addi(Nd4j.eye(4)).dup('f');
        Nd4j.getBlasWrapper().lapack().potrf(matrix, true);
        print("potrf", matrix);
    }

    void arrays() {
        INDArray x = uniform(4, 5);
        print("transforms", Transforms.tanh(x).muli(3).addi(x).subiRowVector(x.getRow(1)));
        print("reductions", Nd4j.toFlattened(x.sum(0), x.mean(1), x.std(0), x.norm2(1)));
        print("argmax", x.argMax(1));
        x.get(NDArrayIndex.interval(1, 3), NDArrayIndex.all()).assign(2);
        x.putScalar(0, 1, x.getDouble(3, 2));
        print("views", Nd4j.concat(0, x, x.dup('f')).reshape(5, 8));
        // ND4J's own CUDA classes get these two wrong, on every version.
        print("halves", Nd4j.create(new float[] {1e-5f, 2.5f}, new long[] {2}, DataType.FLOAT16).muli(1000));
        print("bfloats", Nd4j.create(new float[] {0.75f, 2.5f}, new long[] {2}, DataType.BFLOAT16));
    }

    void graph() {
        SameDiff graph = SameDiff.create();
        SDVariable weights = graph.var("weights", uniform(5, 3));
        graph.math().tanh(graph.constant("x", uniform(4, 5)).mmul(weights)).mul(2.0).mean("loss").markAsLoss();
        print("gradient", graph.calculateGradients(Collections.emptyMap(), "weights").get("weights"));
    }

    private static NeuralNetConfiguration.ListBuilder layers() {
        return new NeuralNetConfiguration.Builder().seed(1).activation(Activation.TANH)
                .updater(new Nesterovs(0.05, 0.9)).list();
    }

    private void train(String name, MultiLayerNetwork network, INDArray inputs, INDArray labels)
            throws ReflectiveOperationException {
        network.init();
        // Versions turn the same draws into slightly different weights.
        for (String key : network.paramTable().keySet()) {
            if (key.endsWith("W")) {
                network.getParam(key).assign(uniform(network.getParam(key).shape()).muli(0.4));
            }
        }
        double[] scores = new double[STEPS];
        for (int step = 0; step < STEPS; step++) {
            network.fit(inputs, labels);
            scores[step] = network.score();
        }
        print(name, Nd4j.createFromArray(scores));
        System.out.println(name + " helpers: " + helpers(network));
    }

    /** Ours extend nothing, unlike those of deeplearning4j-cuda, which have the same names. */
    private static List<String> helpers(MultiLayerNetwork network) throws ReflectiveOperationException {
        Field dropoutHelper = Dropout.class.getDeclaredField("helper");
        dropoutHelper.setAccessible(true);
        List<String> names = new ArrayList<>();
        for (Layer layer : network.getLayers()) {
            IDropout dropout = layer.conf().getLayer().getIDropout();
            Object helper = dropout == null ? layer.getHelper() : dropoutHelper.get(dropout);
            if (helper != null) {
                String name = helper.getClass().getSimpleName().replaceAll("Cudnn|Helper", "");
                names.add(helper.getClass().getSuperclass() == Object.class ? name : "stock " + name);
            }
        }
        return names;
    }

    private INDArray uniform(long... shape) {
        float[] values = new float[(int) LongStream.of(shape).reduce(1, Math::multiplyExact)];
        for (int i = 0; i < values.length; i++) {
            values[i] = 2 * random.nextFloat() - 1;
        }
        return Nd4j.createFromArray(values).reshape(shape);
    }

    private static void print(String name, INDArray values) {
        double[] numbers = values.castTo(DataType.DOUBLE).dup('c').data().asDouble();
        System.out.println(RESULT + name + ": " + Arrays.toString(numbers));
    }
}
