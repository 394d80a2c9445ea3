package nd4jrs;

import java.util.Arrays;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.layers.BaseLayer;
import org.deeplearning4j.nn.layers.feedforward.embedding.EmbeddingLayer;
import org.deeplearning4j.nn.layers.feedforward.embedding.EmbeddingSequenceLayer;
import org.deeplearning4j.nn.params.DefaultParamInitializer;
import org.deeplearning4j.nn.workspace.ArrayType;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Embedding layers for inference that can be recorded. DL4J's read their indices on the host, and these gather on the
 * device, which checks the indices too. An input of an unusual shape is left to DL4J, to take or to refuse.
 */
final class DeviceEmbeddings {
    private DeviceEmbeddings() {}

    /** A stand-in with the same parameters if the layer is one of DL4J's embeddings, and else the layer itself. */
    static Layer replace(Layer layer) {
        boolean isSequence = layer.getClass() == EmbeddingSequenceLayer.class;
        if (!isSequence && layer.getClass() != EmbeddingLayer.class) {
            return layer;
        }
        BaseLayer<?> standIn = isSequence ? new OfSequences(layer) : new OfSingles(layer);
        standIn.setIndex(layer.getIndex());
        standIn.setParamTable(layer.paramTable());
        return standIn;
    }

    private static DataType typeOf(Layer layer) {
        return layer.getParam(DefaultParamInitializer.WEIGHT_KEY).dataType();
    }

    /** The result has the indices' shape, and then an axis of features. */
    private static INDArray lookUp(BaseLayer<?> layer, INDArray indices, LayerWorkspaceMgr workspaces) {
        INDArray table = layer.getParam(DefaultParamInitializer.WEIGHT_KEY);
        long[] shape = Arrays.copyOf(indices.shape(), indices.rank() + 1);
        shape[indices.rank()] = table.size(1);
        INDArray vectors = workspaces.createUninitialized(ArrayType.ACTIVATIONS, table.dataType(), shape, 'c');
        INDArray[] operands = {table, indices.castTo(DataType.INT64)};
        new HelperOp("gather", operands, new INDArray[] {vectors}, 0).run();
        return layer.hasBias()
                ? vectors.addi(layer.getParam(DefaultParamInitializer.BIAS_KEY).reshape(table.size(1)))
                : vectors;
    }

    private static final class OfSingles extends EmbeddingLayer {
        private static final long serialVersionUID = 1;

        OfSingles(Layer original) {
            super(original.conf(), typeOf(original));
        }

        @Override
        protected INDArray preOutput(boolean isTraining, LayerWorkspaceMgr workspaces) {
            boolean isColumn = input != null && input.rank() == 2 && input.size(1) == 1 && input.length() > 0;
            return isColumn
                    ? lookUp(this, input.reshape(input.length()), workspaces)
                    : super.preOutput(isTraining, workspaces);
        }
    }

    private static final class OfSequences extends EmbeddingSequenceLayer {
        private static final long serialVersionUID = 1;

        OfSequences(Layer original) {
            super(original.conf(), typeOf(original));
        }

        @Override
        protected INDArray preOutput(boolean isTraining, LayerWorkspaceMgr workspaces) {
            if (!isUsual(input)) {
                return super.preOutput(isTraining, workspaces);
            }
            INDArray vectors = lookUp(this, input.reshape('c', input.size(0), input.size(-1)), workspaces);
            return layerConf().getOutputFormat() == RNNFormat.NCW ? vectors.permute(0, 2, 1) : vectors;
        }

        private boolean isUsual(INDArray tokens) {
            return tokens != null && tokens.length() > 0
                    && (tokens.rank() == 2 || tokens.rank() == 3 && tokens.size(1) == 1)
                    && (layerConf().isInferInputLength() || tokens.size(-1) == layerConf().getInputLength());
        }
    }
}
