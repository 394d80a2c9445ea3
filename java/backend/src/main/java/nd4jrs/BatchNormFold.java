package nd4jrs;

import java.util.Arrays;
import java.util.Map;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.Convolution2D;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.params.BatchNormalizationParamInitializer;
import org.deeplearning4j.nn.params.DefaultParamInitializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.impl.ActivationIdentity;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.ops.transforms.Transforms;

/** A batch norm that has become part of the weights and bias of the convolution or dense layer before it. */
final class BatchNormFold {
    /** The names under which the two layers' parameters are found. */
    final String linearName;
    final String normName;
    /** The change in the number of the network's parameters. */
    final long addedParameters;
    private final double epsilon;

    private BatchNormFold(String linearName, String normName, long addedParameters, double epsilon) {
        this.linearName = linearName;
        this.normName = normName;
        this.addedParameters = addedParameters;
        this.epsilon = epsilon;
    }

    /**
     * Gives the first layer a bias, and makes the second the identity. Nothing else may read the first.
     *
     * @return null, with both left alone, if they are not such a pair
     */
    static BatchNormFold of(String linearName, NeuralNetConfiguration first, String normName,
            NeuralNetConfiguration second) {
        Layer linear = first.getLayer();
        Layer norm = second.getLayer();
        if (norm.getClass() != BatchNormalization.class || !canFold(linear, (BatchNormalization) norm)) {
            return null;
        }
        long before = linear.initializer().numParams(linear) + norm.initializer().numParams(norm);
        if (linear instanceof DenseLayer) {
            ((DenseLayer) linear).setHasBias(true);
        } else {
            ((ConvolutionLayer) linear).setHasBias(true);
        }
        second.setLayer(new ActivationLayer(Activation.IDENTITY));
        second.getLayer().setLayerName(norm.getLayerName());
        first.clearVariables();
        second.clearVariables();
        long added = linear.initializer().numParams(linear) - before;
        return new BatchNormFold(linearName, normName, added, ((BatchNormalization) norm).getEps());
    }

    /** A subclass may compute anything, so the classes must be these very ones. */
    private static boolean canFold(Layer layer, BatchNormalization norm) {
        boolean isDense = layer.getClass() == DenseLayer.class && !((DenseLayer) layer).hasLayerNorm();
        boolean isConvolution = (layer.getClass() == ConvolutionLayer.class || layer.getClass() == Convolution2D.class)
                && ((ConvolutionLayer) layer).getCnn2dDataFormat() == norm.getCnn2DFormat();
        return (isDense || isConvolution) && !norm.isLockGammaBeta()
                && ((FeedForwardLayer) layer).getActivationFn().getClass() == ActivationIdentity.class
                && ((FeedForwardLayer) layer).getNOut() == norm.getNOut();
    }

    /** Computes the folded layer's parameters from those of the original pair. */
    void load(Map<String, INDArray> folded, Map<String, INDArray> linear, Map<String, INDArray> norm) {
        INDArray weights = linear.get(DefaultParamInitializer.WEIGHT_KEY);
        INDArray logDeviation = norm.get(BatchNormalizationParamInitializer.GLOBAL_LOG_STD);
        INDArray variance = logDeviation == null
                ? vector(norm.get(BatchNormalizationParamInitializer.GLOBAL_VAR))
                : Transforms.exp(vector(logDeviation).mul(2 * Math.log(10)));
        INDArray scale =
                vector(norm.get(BatchNormalizationParamInitializer.GAMMA)).div(Transforms.sqrt(variance.add(epsilon)));

        INDArray shift = vector(norm.get(BatchNormalizationParamInitializer.GLOBAL_MEAN)).neg();
        if (linear.containsKey(DefaultParamInitializer.BIAS_KEY)) {
            shift.addi(vector(linear.get(DefaultParamInitializer.BIAS_KEY)));
        }
        shift.muli(scale).addi(vector(norm.get(BatchNormalizationParamInitializer.BETA)));
        INDArray bias = folded.get(DefaultParamInitializer.BIAS_KEY);
        bias.assign(shift.reshape(bias.shape()).castTo(bias.dataType()));

        // A dense layer's weights are inputs by outputs, and a convolution's have their outputs first.
        long[] alongOutputs = new long[weights.rank()];
        Arrays.fill(alongOutputs, 1);
        alongOutputs[weights.rank() == 2 ? 1 : 0] = scale.length();
        DataType wide = weights.dataType() == DataType.DOUBLE ? DataType.DOUBLE : DataType.FLOAT;
        INDArray scaled = weights.castTo(wide).mul(scale.castTo(wide).reshape(alongOutputs));
        folded.get(DefaultParamInitializer.WEIGHT_KEY).assign(scaled.castTo(weights.dataType()));
    }

    private static INDArray vector(INDArray parameter) {
        return parameter.castTo(DataType.DOUBLE).reshape(parameter.length());
    }
}
