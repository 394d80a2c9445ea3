package nd4jrs;

import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A network's {@code output}, recorded once for each shape of input and replayed without DL4J's Java.
 *
 * <pre>{@code
 * Compiled compiled = Compiled.of(network);
 * INDArray probabilities = compiled.output(image);    // on any thread
 * }</pre>
 *
 * <p>The outputs are the network's own, within rounding, and follow its parameters if those change. They belong to the
 * caller, and the inputs are left alone. A network that cannot be recorded runs as usual, and {@link #refusal} says
 * why. So does any network if ND4J has fallen back to the CPU.
 */
public final class Compiled implements AutoCloseable {
    private final Model network;
    private final int inputCount;
    private final int outputCount;
    private final boolean isOnGpu = RustCudaBackend.isRunning();
    /** By device. Each is made by the first call that needs it. */
    private final Map<Integer, Replica> plain = new ConcurrentHashMap<>();
    private final Map<Integer, Replica> masked = new ConcurrentHashMap<>();
    private volatile boolean isClosed;

    private Compiled(Model network, int inputCount, int outputCount) {
        this.network = network;
        this.inputCount = inputCount;
        this.outputCount = outputCount;
    }

    /** The network must have been initialised or loaded. */
    public static Compiled of(MultiLayerNetwork network) {
        requireInitialised(network.getLayers() != null && network.isInitCalled());
        return new Compiled(network, 1, 1);
    }

    /** The network must have been initialised or loaded. */
    public static Compiled of(ComputationGraph network) {
        requireInitialised(network.getVertices() != null);
        return new Compiled(network, network.getNumInputArrays(), network.getNumOutputArrays());
    }

    private static void requireInitialised(boolean isInitialised) {
        if (!isInitialised) {
            throw new IllegalArgumentException("the network has no parameters yet: call init() before compiling it");
        }
    }

    /** For a network with one input and one output. */
    public INDArray output(INDArray input) {
        return outputSingle(input);
    }

    /** For a network with one output. */
    public INDArray outputSingle(INDArray... inputs) {
        if (outputCount != 1) {
            throw new IllegalStateException(
                    "the network has " + outputCount + " outputs: pass its inputs to output() as an INDArray[]");
        }
        return output(inputs, null)[0];
    }

    /** Gives all of the network's outputs. */
    public INDArray[] output(INDArray... inputs) {
        return output(inputs, null);
    }

    /**
     * Gives all of the network's outputs, for padded sequences.
     *
     * @param masks one for each input, or null where it has none
     */
    public INDArray[] output(INDArray[] inputs, INDArray[] masks) {
        check(inputs, masks);
        if (!isOnGpu) {
            return InferenceCopy.same(network).output(inputs, masks);
        }
        if (masks == null || Arrays.stream(masks).allMatch(Objects::isNull)) {
            return replica(plain).call(inputs);
        }
        return replica(masked).call(Stream.of(inputs, masks).flatMap(Arrays::stream).toArray(INDArray[]::new));
    }

    private void check(INDArray[] inputs, INDArray[] masks) {
        if (isClosed) {
            throw new IllegalStateException("the compiled network has been closed");
        }
        if (inputs.length != inputCount || masks != null && masks.length != inputCount) {
            throw new IllegalArgumentException("the network has " + inputCount + " inputs, but got " + inputs.length
                    + (masks == null ? "" : ", with " + masks.length + " masks"));
        }
        for (INDArray input : inputs) {
            Objects.requireNonNull(input, "an input is null");
        }
    }

    private Replica replica(Map<Integer, Replica> replicas) {
        Integer device = Nd4j.getAffinityManager().getDeviceForCurrentThread();
        Replica known = replicas.get(device);
        return known == null
                ? replicas.computeIfAbsent(device, unused -> new Replica(network, replicas == masked))
                : known;
    }

    /**
     * Why the network runs as usual, with the op, the place in the code and the layer where those are known. Null if
     * nothing has been refused. A shape is first recorded when it comes for the second time.
     */
    public String refusal() {
        return isOnGpu
                ? replicas().map(Replica::refusal).filter(Objects::nonNull).findFirst().orElse(null)
                : "the network is not replayed, since ND4J is not running on a GPU";
    }

    /** Frees the recordings now, which a garbage collection would otherwise do. The network itself stays usable. */
    @Override
    public void close() {
        isClosed = true;
        replicas().forEach(Replica::close);
        plain.clear();
        masked.clear();
    }

    private Stream<Replica> replicas() {
        return Stream.concat(plain.values().stream(), masked.values().stream());
    }
}
