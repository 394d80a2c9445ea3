package nd4jrs.models;

import java.util.Map;
import java.util.TreeMap;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.api.NeuralNetwork;
import org.deeplearning4j.nn.conf.layers.LossLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.transferlearning.FineTuneConfiguration;
import org.deeplearning4j.nn.transferlearning.TransferLearning;
import org.deeplearning4j.zoo.ZooModel;
import org.deeplearning4j.zoo.model.AlexNet;
import org.deeplearning4j.zoo.model.Darknet19;
import org.deeplearning4j.zoo.model.FaceNetNN4Small2;
import org.deeplearning4j.zoo.model.InceptionResNetV1;
import org.deeplearning4j.zoo.model.LeNet;
import org.deeplearning4j.zoo.model.ResNet50;
import org.deeplearning4j.zoo.model.SimpleCNN;
import org.deeplearning4j.zoo.model.SqueezeNet;
import org.deeplearning4j.zoo.model.TextGenerationLSTM;
import org.deeplearning4j.zoo.model.TinyYOLO;
import org.deeplearning4j.zoo.model.UNet;
import org.deeplearning4j.zoo.model.VGG16;
import org.deeplearning4j.zoo.model.VGG19;
import org.deeplearning4j.zoo.model.Xception;
import org.deeplearning4j.zoo.model.YOLO2;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * One training step of each architecture in deeplearning4j-zoo, at its default size and from random weights. NASNet is
 * missing, as its configuration throws on any backend.
 */
final class Zoo {
    private static final int BATCH = 2;
    private static final int CLASSES = 10;
    private static final int CHARACTERS = 47;
    private static final int TIME_STEPS = 8;
    /** The corners of a box, in cells of the grid. They come before the classes in a YOLO label. */
    private static final float[] BOX = {1.25f, 1.5f, 3.5f, 3.25f};
    private static final int BOX_CELL = 2;

    private Zoo() { }

    static Map<String, Check> checks() {
        Map<String, Check> checks = new TreeMap<>();
        TextGenerationLSTM text = TextGenerationLSTM.builder().totalUniqueCharacters(CHARACTERS).build();
        // Its builder leaves this unset.
        text.setInputShape(new int[][] {{TIME_STEPS, CHARACTERS}});
        for (ZooModel<?> model : new ZooModel<?>[] {
            AlexNet.builder().numClasses(CLASSES).build(),
            Darknet19.builder().numClasses(CLASSES).build(),
            FaceNetNN4Small2.builder().numClasses(CLASSES).build(),
            InceptionResNetV1.builder().numClasses(CLASSES).build(),
            LeNet.builder().numClasses(CLASSES).build(),
            ResNet50.builder().numClasses(CLASSES).build(),
            SimpleCNN.builder().numClasses(CLASSES).build(),
            SqueezeNet.builder().numClasses(CLASSES).build(),
            text,
            TinyYOLO.builder().numClasses(CLASSES).build(),
            UNet.builder().build(),
            VGG16.builder().numClasses(CLASSES).build(),
            VGG19.builder().numClasses(CLASSES).build(),
            Xception.builder().numClasses(CLASSES).build(),
            YOLO2.builder().numClasses(CLASSES).build(),
        }) {
            checks.put(model.getClass().getSimpleName(), () -> train(model));
        }
        return checks;
    }

    private static String train(ZooModel<?> architecture) {
        Model model = trainable(architecture);
        INDArray features = Inputs.uniform(featureShape(architecture));
        INDArray output = model instanceof ComputationGraph ? ((ComputationGraph) model).outputSingle(features)
                : ((MultiLayerNetwork) model).output(features);
        boolean detects = architecture instanceof TinyYOLO || architecture instanceof YOLO2;
        INDArray labels = detects ? boxes(output.size(2), output.size(3)) : classes(output.shape());

        INDArray before = model.params().dup();
        ((NeuralNetwork) model).fit(new DataSet(features, labels));
        // The CPU backend sums millions of FLOATs a few percent short.
        double moved = before.subi(model.params()).castTo(DataType.DOUBLE).norm2Number().doubleValue();

        String seen = String.format("%,d parameters moved by %.5g, score %.6g", before.length(), moved, model.score());
        Check.require(Double.isFinite(model.score()) && Double.isFinite(moved) && moved > 0, seen);
        return seen;
    }

    /** SimpleCNN ends at its softmax, with no loss to train on. */
    private static Model trainable(ZooModel<?> architecture) {
        Model model = architecture.init();
        if (architecture instanceof SimpleCNN) {
            return new TransferLearning.Builder((MultiLayerNetwork) model)
                    .fineTuneConfiguration(new FineTuneConfiguration.Builder().build())
                    .addLayer(new LossLayer.Builder(LossFunction.MCXENT).build()).build();
        }
        return model;
    }

    @SuppressWarnings("deprecation") // metaData() has no successor.
    private static long[] featureShape(ZooModel<?> architecture) {
        if (architecture instanceof TextGenerationLSTM) {
            return new long[] {BATCH, CHARACTERS, TIME_STEPS};
        }
        int[] image = architecture.metaData().getInputShape()[0];
        return new long[] {BATCH, image[0], image[1], image[2]};
    }

    /** Example i is of class i, at every time step or pixel. With one class, that is a full mask and an empty one. */
    private static INDArray classes(long[] shape) {
        INDArray labels = Nd4j.zeros(DataType.FLOAT, shape);
        for (int example = 0; example < Math.min(BATCH, shape[1]); example++) {
            labels.get(NDArrayIndex.point(example), NDArrayIndex.point(example)).assign(1);
        }
        return labels;
    }

    /** Example i has one object, of class i. */
    private static INDArray boxes(long height, long width) {
        INDArray labels = Nd4j.zeros(DataType.FLOAT, BATCH, BOX.length + CLASSES, height, width);
        for (int example = 0; example < BATCH; example++) {
            for (int corner = 0; corner < BOX.length; corner++) {
                labels.putScalar(example, corner, BOX_CELL, BOX_CELL, BOX[corner]);
            }
            labels.putScalar(example, BOX.length + example, BOX_CELL, BOX_CELL, 1);
        }
        return labels;
    }
}
