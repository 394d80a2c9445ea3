package nd4jrs;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayer;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A network that gives another's outputs, perhaps with its batch norms folded. DL4J's layers keep state during a call,
 * so with a copy of its own, a server leaves the original free to be trained.
 */
final class InferenceCopy {
    private final Model original;
    private final Model copy;
    private final List<BatchNormFold> folds;

    private InferenceCopy(Model original, Model copy, List<BatchNormFold> folds) {
        this.original = original;
        this.copy = copy;
        this.folds = folds;
    }

    /** Its parameters are on this thread's device, and are yet to be {@link #load loaded}. */
    static InferenceCopy of(Model network, boolean mayFold) {
        return network instanceof MultiLayerNetwork
                ? ofLayers((MultiLayerNetwork) network, mayFold)
                : ofGraph((ComputationGraph) network, mayFold);
    }

    /** The network stands for itself. */
    static InferenceCopy same(Model network) {
        return new InferenceCopy(network, network, Collections.emptyList());
    }

    private static InferenceCopy ofLayers(MultiLayerNetwork network, boolean mayFold) {
        MultiLayerConfiguration layers = network.getLayerWiseConfigurations().clone();
        layers.getConfs().forEach(InferenceCopy::thaw);
        List<BatchNormFold> folds = new ArrayList<>();
        for (int i = 1; mayFold && i < network.getnLayers(); i++) {
            if (layers.getInputPreProcess(i) == null) {
                folds.add(BatchNormFold.of(
                        String.valueOf(i - 1), layers.getConf(i - 1), String.valueOf(i), layers.getConf(i)));
            }
        }
        folds.removeIf(Objects::isNull);
        MultiLayerNetwork copy = new MultiLayerNetwork(layers);
        copy.init(parameters(network, folds, layers.getDataType()), false);
        copy.setLayers(Arrays.stream(copy.getLayers()).map(DeviceEmbeddings::replace).toArray(Layer[]::new));
        return new InferenceCopy(network, copy, folds);
    }

    private static InferenceCopy ofGraph(ComputationGraph network, boolean mayFold) {
        ComputationGraphConfiguration graph;
        try {
            graph = network.getConfiguration().clone();
        } catch (UnsupportedOperationException e) {
            // DL4J cannot copy a SameDiff vertex.
            return same(network);
        }
        graph.getVertices().values().stream().filter(LayerVertex.class::isInstance)
                .forEach(vertex -> thaw(((LayerVertex) vertex).getLayerConf()));
        List<String> read = new ArrayList<>(graph.getNetworkOutputs());
        graph.getVertexInputs().values().forEach(read::addAll);
        List<BatchNormFold> folds = new ArrayList<>();
        graph.getVertexInputs().forEach((name, inputs) -> {
            GraphVertex first = inputs.size() == 1 ? graph.getVertices().get(inputs.get(0)) : null;
            GraphVertex second = graph.getVertices().get(name);
            if (mayFold && first instanceof LayerVertex && second instanceof LayerVertex
                    && ((LayerVertex) second).getPreProcessor() == null
                    && Collections.frequency(read, inputs.get(0)) == 1) {
                folds.add(BatchNormFold.of(inputs.get(0), ((LayerVertex) first).getLayerConf(), name,
                        ((LayerVertex) second).getLayerConf()));
            }
        });
        folds.removeIf(Objects::isNull);
        ComputationGraph copy = new ComputationGraph(graph);
        copy.init(parameters(network, folds, graph.getDataType()), false);
        replaceEmbeddings(copy);
        return new InferenceCopy(network, copy, folds);
    }

    /** A graph has each layer in its list, and in a vertex. */
    private static void replaceEmbeddings(ComputationGraph graph) {
        Layer[] layers = graph.getLayers();
        for (int i = 0; i < layers.length; i++) {
            Layer standIn = DeviceEmbeddings.replace(layers[i]);
            if (standIn != layers[i]) {
                String name = standIn.conf().getLayer().getLayerName();
                ((org.deeplearning4j.nn.graph.vertex.impl.LayerVertex) graph.getVertex(name)).setLayer(standIn);
                layers[i] = standIn;
            }
        }
    }

    /** Freezing makes no difference to inference, and would hide what kind of layer this is. */
    private static void thaw(NeuralNetConfiguration layer) {
        if (layer.getLayer() instanceof FrozenLayer) {
            layer.setLayer(((FrozenLayer) layer.getLayer()).getLayer());
        } else if (layer.getLayer() instanceof FrozenLayerWithBackprop) {
            layer.setLayer(((FrozenLayerWithBackprop) layer.getLayer()).getUnderlying());
        }
    }

    /** A network that is given no parameters draws its own, and resets the program's random generator to do so. */
    private static INDArray parameters(Model original, List<BatchNormFold> folds, DataType type) {
        long count = original.numParams() + folds.stream().mapToLong(fold -> fold.addedParameters).sum();
        return count == 0 ? null : Nd4j.createUninitializedDetached(type, 1, count);
    }

    /** Takes over the original's parameters as they are now. */
    void load() {
        if (copy == original) {
            return;
        }
        Map<String, Map<String, INDArray>> sources = parameterTables(original);
        Map<String, Map<String, INDArray>> targets = parameterTables(copy);
        for (BatchNormFold fold : folds) {
            targets.remove(fold.normName);
            fold.load(targets.remove(fold.linearName), sources.get(fold.linearName), sources.get(fold.normName));
        }
        targets.forEach((name, table) -> table.forEach((key, target) -> target.assign(sources.get(name).get(key))));
    }

    /** By a layer's index or a vertex's name. A graph's own table leaves out the vertices that are not layers. */
    private static Map<String, Map<String, INDArray>> parameterTables(Model network) {
        Map<String, Map<String, INDArray>> tables = new HashMap<>();
        if (network instanceof MultiLayerNetwork) {
            Layer[] layers = ((MultiLayerNetwork) network).getLayers();
            for (int i = 0; i < layers.length; i++) {
                tables.put(String.valueOf(i), layers[i].paramTable(false));
            }
        } else {
            Arrays.stream(((ComputationGraph) network).getVertices())
                    .forEach(vertex -> tables.put(vertex.getVertexName(), vertex.paramTable(false)));
        }
        tables.values().removeIf(Objects::isNull);
        return tables;
    }

    /** The masks are null if there are none. */
    INDArray[] output(INDArray[] inputs, INDArray[] masks) {
        if (copy instanceof ComputationGraph) {
            return ((ComputationGraph) copy).output(false, inputs, masks);
        }
        MultiLayerNetwork network = (MultiLayerNetwork) copy;
        synchronized (network) {
            try {
                return new INDArray[] {network.output(inputs[0], false, masks == null ? null : masks[0], null)};
            } finally {
                network.clearLayerMaskArrays();
            }
        }
    }

    /** The names of the layers whose class a text mentions. */
    List<String> layersIn(String text) {
        Layer[] layers = copy instanceof MultiLayerNetwork
                ? ((MultiLayerNetwork) copy).getLayers()
                : ((ComputationGraph) copy).getLayers();
        return Arrays.stream(layers).filter(layer -> text.contains(" " + layer.getClass().getName() + "."))
                .map(layer -> layer.conf().getLayer().getLayerName()).collect(Collectors.toList());
    }
}
