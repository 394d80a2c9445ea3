package org.deeplearning4j.cuda.recurrent;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;
import nd4jrs.HelperOp;
import nd4jrs.LayerHelpers;
import nd4jrs.array.Unfilled;
import nd4jrs.compat.Feature;
import nd4jrs.compat.Needs;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.layers.RecurrentLayer;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.BaseLayer;
import org.deeplearning4j.nn.gradient.DefaultGradient;
import org.deeplearning4j.nn.gradient.Gradient;
import org.deeplearning4j.nn.layers.recurrent.FwdPassReturn;
import org.deeplearning4j.nn.layers.recurrent.LSTM;
import org.deeplearning4j.nn.layers.recurrent.LSTMHelper;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.ActivationHardSigmoid;
import org.nd4j.linalg.activations.impl.ActivationReLU;
import org.nd4j.linalg.activations.impl.ActivationSigmoid;
import org.nd4j.linalg.activations.impl.ActivationSoftPlus;
import org.nd4j.linalg.activations.impl.ActivationSoftSign;
import org.nd4j.linalg.activations.impl.ActivationTanH;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Runs DL4J's {@code LSTM} layer as one op each way. DL4J finds the class by this name; it does not use cuDNN.
 *
 * <p>It declines peepholes, and activations that the op lacks.
 */
public final class CudnnLSTMHelper implements LSTMHelper {
    /** The op's codes. A subclass may compute anything, so these are matched exactly. */
    private static final Map<Class<?>, Integer> ACTIVATIONS = new HashMap<>();
    private static final IActivation PLAIN_RELU = new ActivationReLU();

    static {
        ACTIVATIONS.put(ActivationTanH.class, 0);
        ACTIVATIONS.put(ActivationReLU.class, 1);
        ACTIVATIONS.put(ActivationSigmoid.class, 2);
        ACTIVATIONS.put(ActivationHardSigmoid.class, 7);
        ACTIVATIONS.put(ActivationSoftSign.class, 9);
        ACTIVATIONS.put(ActivationSoftPlus.class, 10);
    }

    private final Trace trace = new Trace();

    /** Called by DL4J from M1.1 on. */
    public CudnnLSTMHelper(Object[] arguments) {}

    /** Called by DL4J M1. */
    public CudnnLSTMHelper(Class<?> kind, Object[] arguments) {}

    /** Called by DL4J beta7. */
    public CudnnLSTMHelper(DataType type) {}

    @Override
    @Needs(Feature.COMMON_HELPER_METHODS)
    public boolean checkSupported() {
        return LayerHelpers.areEnabled();
    }

    @Override
    public boolean checkSupported(IActivation gate, IActivation activation, boolean hasPeepholes) {
        return LayerHelpers.areEnabled() && !hasPeepholes && isSupported(gate) && isSupported(activation);
    }

    @Override
    public Map<String, Long> helperMemoryUse() {
        return Collections.singletonMap("trace", trace.bytes());
    }

    @Override
    public FwdPassReturn activate(Layer layer, NeuralNetConfiguration conf, IActivation gate, INDArray input,
            INDArray recurrentWeights, INDArray inputWeights, INDArray biases, boolean training, INDArray hidden,
            INDArray cell, boolean forBackprop, boolean forwards, String inputWeightKey, INDArray mask,
            boolean hasPeepholes, LayerWorkspaceMgr workspaces) {
        if (!forwards || input.rank() != 3 || !checkSupported(gate, activationOf(conf), hasPeepholes)
                || mask != null && !Arrays.equals(mask.shape(), new long[] {input.size(0), input.size(2)})) {
            return null;
        }
        DataType type = input.dataType();
        Pass pass = new Pass(biases);
        Object[] sources = training ? sources(layer, hidden, input, inputWeights, recurrentWeights, biases) : null;
        if (trace.claim(sources) && forBackprop) {
            pass.lastAct = workspaces.dup(ArrayType.FF_WORKING_MEM, trace.lastHidden().castTo(type), 'f');
            pass.lastMemCell = workspaces.dup(ArrayType.FF_WORKING_MEM, trace.lastCell().castTo(type), 'f');
            return pass;
        }

        long[] shape = {input.size(0), recurrentWeights.size(0), input.size(2)};
        long[] state = {shape[0], shape[1]};
        pass.fwdPassOutput = workspaces.createUninitialized(ArrayType.ACTIVATIONS, type, shape, 'f');
        // In rnnTimeStep, DL4J copies the cell state on the way in, and both states out of the workspace afterwards.
        INDArray keptCell = training || forBackprop ? null : keptCell((RecurrentLayer) layer, hidden);
        Supplier<INDArray> newState = keptCell == null
                ? () -> workspaces.createUninitialized(ArrayType.FF_WORKING_MEM, type, state, 'f')
                : () -> Unfilled.detached(type, 'f', state);
        pass.lastAct = newState.get();
        pass.lastMemCell = newState.get();

        HelperOp op = op("rs_lstm", conf, gate, input, inputWeights, recurrentWeights, biases, hidden,
                keptCell == null ? cell : keptCell);
        if (mask != null) {
            op.addInputArgument(mask);
        }
        op.addOutputArgument(pass.fwdPassOutput, pass.lastAct, pass.lastMemCell);
        if (training || forBackprop) {
            op.addBArgument(true);
            op.addOutputArgument(trace.sized(type, shape[2], shape[0], shape[1]));
        }
        op.run();
        if (!forBackprop) {
            trace.offer(sources);
        }
        return pass;
    }

    /** DL4J's {@code LSTM} passes no mask here. Its gradients follow from the masked states alone, and so do these. */
    @Override
    public Pair<Gradient, INDArray> backpropGradient(NeuralNetConfiguration conf, IActivation gate, INDArray input,
            INDArray recurrentWeights, INDArray inputWeights, INDArray epsilon, boolean isTruncated, int backwardLength,
            FwdPassReturn forward, boolean forwards, String inputWeightKey, String recurrentWeightKey, String biasKey,
            Map<String, INDArray> gradientViews, INDArray mask, boolean hasPeepholes, LayerWorkspaceMgr workspaces) {
        if (!(forward instanceof Pass)) {
            return null;
        }
        DataType type = input.dataType();
        INDArray inputGradient = workspaces.createUninitialized(ArrayType.ACTIVATION_GRAD, type, input.shape(), 'f');
        INDArray biases = ((Pass) forward).biases;
        HelperOp op = op("rs_lstm_bp", conf, gate, input, inputWeights, recurrentWeights, biases);
        op.addInputArgument(trace.arrays());
        op.addInputArgument(epsilon.rank() == 2 ? epsilon.reshape(epsilon.size(0), epsilon.size(1), 1) : epsilon);
        op.addIArgument(isTruncated ? Math.max(0, backwardLength) : input.size(2));
        op.addOutputArgument(inputGradient);

        Gradient gradient = new DefaultGradient();
        for (String key : Arrays.asList(inputWeightKey, recurrentWeightKey, biasKey)) {
            op.addOutputArgument(gradientViews.get(key));
            gradient.gradientForVariable().put(key, gradientViews.get(key));
        }
        op.run();
        return new Pair<>(gradient, inputGradient);
    }

    private static HelperOp op(String name, NeuralNetConfiguration conf, IActivation gate, INDArray... inputs) {
        return new HelperOp(name, inputs, null, code(gate), code(activationOf(conf)));
    }

    private static IActivation activationOf(NeuralNetConfiguration conf) {
        return ((BaseLayer) conf.getLayer()).getActivationFn();
    }

    private static boolean isSupported(IActivation activation) {
        boolean isAltered = activation instanceof ActivationReLU && !PLAIN_RELU.equals(activation);
        return ACTIVATIONS.containsKey(activation.getClass()) && !isAltered;
    }

    private static int code(IActivation activation) {
        return ACTIVATIONS.get(activation.getClass());
    }

    /** The cell state that {@code rnnTimeStep} has kept beside this hidden state, or null. */
    private static INDArray keptCell(RecurrentLayer layer, INDArray hidden) {
        Map<String, INDArray> kept = layer.rnnGetPreviousState();
        boolean isKept = kept.get(LSTM.STATE_KEY_PREV_ACTIVATION) == hidden
                && layer.rnnGetTBPTTState().get(LSTM.STATE_KEY_PREV_ACTIVATION) != hidden;
        return isKept ? kept.get(LSTM.STATE_KEY_PREV_MEMCELL) : null;
    }

    /** The objects that a pass's results follow from. Those that DL4J makes anew for each call are traced back. */
    private static Object[] sources(Layer layer, INDArray hidden, INDArray input, INDArray inputWeights,
            INDArray recurrentWeights, INDArray biases) {
        RecurrentLayer recurrent = (RecurrentLayer) layer;
        Map<String, INDArray> carried = Collections.emptyMap();
        for (Map<String, INDArray> states
                : Arrays.asList(recurrent.rnnGetPreviousState(), recurrent.rnnGetTBPTTState())) {
            if (states.get(LSTM.STATE_KEY_PREV_ACTIVATION) == hidden) {
                carried = states;
            }
        }
        return new Object[] {input.data(), input.shapeInfoDataBuffer(), inputWeights, recurrentWeights, biases,
            layer.getMaskArray(), carried.get(LSTM.STATE_KEY_PREV_ACTIVATION),
            carried.get(LSTM.STATE_KEY_PREV_MEMCELL)};
    }

    /** Marks a forward pass as this helper's. */
    private static final class Pass extends FwdPassReturn {
        private final INDArray biases;

        Pass(INDArray biases) {
            this.biases = biases;
        }
    }
}
