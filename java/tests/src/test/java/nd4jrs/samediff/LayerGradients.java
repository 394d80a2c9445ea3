package nd4jrs.samediff;

import java.util.function.Supplier;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.linalg.api.ops.impl.layers.convolution.Pooling2D;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv1DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Conv3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.DeConv2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.DeConv3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.LocalResponseNormalizationConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.PaddingMode;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling2DConfig;
import org.nd4j.linalg.api.ops.impl.layers.convolution.config.Pooling3DConfig;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDataFormat;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMDirectionMode;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.config.LSTMLayerConfig;
import org.nd4j.linalg.api.ops.impl.layers.recurrent.weights.LSTMLayerWeights;

/** The layers of networks. */
final class LayerGradients extends Gradients {
    @Override
    void define() {
        of(g -> g.sd.nn.linear(g.normal(2, 3), g.normal(3, 4), g.normal(4)));
        of(g -> g.sd.nn.reluLayer(g.normal(2, 3), g.normal(3, 4), g.normal(4)));
        of(g -> g.sd.nn.softmax(g.normal(3, 3, 3)));
        of(g -> g.sd.nn.logSoftmax(g.normal(3, 3, 3)));
        for (int axis : new int[] {0, 1, -1}) {
            of(g -> g.sd.nn.softmax(g.normal(3, 3, 3), axis));
            of(g -> g.sd.nn.logSoftmax(g.normal(3, 3, 3), axis));
        }
        of(g -> g.sd.nn.batchNorm(g.normal(3, 3, 3), g.normal(3), g.positive(3), g.normal(3), g.normal(3), 0.1, 1));
        of(g -> g.sd.nn.batchNorm(g.normal(3, 3, 3), g.normal(3), g.positive(3), g.normal(3), g.normal(3), 0.1, 2));
        of(g -> g.sd.nn.layerNorm(g.normal(3, 4), g.normal(4), true, 1));
        for (boolean on : new boolean[] {false, true}) {
            of(g -> g.sd.nn.biasAdd(g.normal(2, 3, 3, 3), g.normal(3), on));
            of(g -> g.sd.nn.layerNorm(g.normal(2, 3, 3, 3), g.normal(3), g.normal(3), on, 1, 2, 3));
            of(g -> g.sd.nn.dotProductAttention(g.normal(2, 3, 2), g.normal(2, 3, 3), g.normal(2, 4, 3),
                    g.constant(1, 1, 0, 1, 1, 1).reshape(2, 3), on));
            of(g -> g.sd.nn.multiHeadDotProductAttention(g.normal(2, 3, 2), g.normal(2, 3, 3), g.normal(2, 3, 3),
                    g.normal(2, 2, 3), g.normal(2, 2, 3), g.normal(2, 2, 3), g.normal(4, 3), null, on));
            of(g -> g.sd.cnn.upsampling2d(g.normal(1, 2, 2, 2), 2, 3, on));
            of(g -> g.sd.cnn.upsampling3d(g.normal(1, 2, 2, 2, 2), on, 2, 1, 3));
            convolutions(on);
            pooling(on);
        }
        of(g -> g.sd.cnn.localResponseNormalization(g.normal(1, 2, 2, 5),
                LocalResponseNormalizationConfig.builder().alpha(0.3).beta(0.6).bias(1.5).depth(2).build()));
        of(g -> g.sd.cnn.im2Col(g.normal(1, 2, 4, 4), Conv2DConfig.builder().kH(2).kW(3).sH(2).pW(1).build()));
        of(g -> g.sd.image.cropAndResize(g.normal(1, 4, 4, 2), g.constant(0.1, 0.2, 0.8, 0.9).reshape(1, 4), g.ints(0),
                g.ints(2, 3))).refused("crop with slices");
        of(g -> g.sd.rnn.gru(g.normal(3, 2, 2), g.normal(2, 3), g.normal(2, 9), g.normal(3, 9), g.normal(9)));
        for (LSTMDataFormat format : new LSTMDataFormat[] {LSTMDataFormat.TNS, LSTMDataFormat.NST}) {
            ofAll(g -> g.sd.rnn.lstmLayer(g.normal(2, 2, 2), g.normal(2, 3), g.normal(2, 3), null,
                    LSTMLayerWeights.builder().weights(g.normal(2, 12)).rWeights(g.normal(3, 12)).bias(g.normal(12))
                            .peepholeWeights(g.normal(9)).build(),
                    LSTMLayerConfig.builder().lstmdataformat(format).directionMode(LSTMDirectionMode.FWD)
                            .retFullSequence(true).retLastH(true).retLastC(true).build()));
        }
        of(g -> g.sd.rnn.lstmLayer(g.normal(2, 2, 2),
                LSTMLayerWeights.builder().weights(g.normal(2, 12)).rWeights(g.normal(3, 12)).build(),
                LSTMLayerConfig.builder().directionMode(LSTMDirectionMode.BWD).retFullSequence(true).build())[0]);
    }

    /** Once with channels first and explicit padding, and once with channels last and "same" padding. */
    private void convolutions(boolean last) {
        PaddingMode padding = last ? PaddingMode.SAME : PaddingMode.VALID;
        Conv1DConfig line = Conv1DConfig.builder().k(2).s(2).paddingMode(padding)
                .dataFormat(last ? "NWC" : "NCW").build();
        of(g -> g.sd.cnn.conv1d(g.normal(2, 3, 3), g.normal(2, 3, 2), g.normal(2), line));
        Conv2DConfig plane = Conv2DConfig.builder().kH(2).kW(3).sH(2).pW(1).paddingMode(padding)
                .dataFormat(last ? "NHWC" : "NCHW").build();
        of(g -> g.sd.cnn.conv2d(g.normal(1, 3, 4, 3), g.normal(2, 3, 3, 2), g.normal(2), plane));
        of(g -> g.sd.cnn.depthWiseConv2d(g.normal(1, 3, 4, 3), g.normal(2, 3, 3, 2), g.normal(6), plane));
        of(g -> g.sd.cnn.separableConv2d(g.normal(1, 3, 4, 3), g.normal(2, 3, 3, 2), g.normal(1, 1, 6, 2), g.normal(2),
                plane));
        of(g -> g.sd.cnn.deconv2d(g.normal(1, 3, 2, 3), g.normal(2, 3, 2, 3), g.normal(2), DeConv2DConfig.builder()
                .kH(2).kW(3).sH(2).isSameMode(last).dataFormat(last ? "NHWC" : "NCHW").build()));
        of(g -> g.sd.cnn.conv3d(g.normal(1, 3, 3, 3, 3), g.normal(1, 2, 3, 3, 2), g.normal(2), Conv3DConfig.builder()
                .kD(1).kH(2).kW(3).sD(2).paddingMode(padding).dataFormat(last ? "NDHWC" : "NCDHW").build()));
        of(g -> g.sd.cnn.deconv3d(g.normal(1, 2, 2, 2, 2), g.normal(1, 2, 3, 3, 2), g.normal(3), DeConv3DConfig
                .builder().kD(1).kH(2).kW(3).sH(2).isSameMode(last).dataFormat(last ? "NDHWC" : "NCDHW").build()));
    }

    private void pooling(boolean last) {
        Supplier<Pooling2DConfig> plane = () -> Pooling2DConfig.builder().kH(2).kW(3).sH(2).pW(1).isNHWC(last)
                .paddingMode(last ? PaddingMode.SAME : PaddingMode.VALID).build();
        of(g -> g.sd.cnn.avgPooling2d(g.normal(1, 3, 4, 3), plane.get()));
        of(g -> g.sd.cnn.maxPooling2d(g.normal(1, 3, 4, 3), plane.get()));
        of(g -> g.sd.cnn.maxPoolWithArgmax(g.normal(1, 3, 4, 3), plane.get())[0]);
        ofOp(g -> new Pooling2D(g.sd, new SDVariable[] {g.normal(1, 3, 4, 3)}, plane.get()));
        Supplier<Pooling3DConfig> volume = () -> Pooling3DConfig.builder().kD(1).kH(2).kW(3).sH(2).isSameMode(last)
                .isNCDHW(!last).build();
        of(g -> g.sd.cnn.avgPooling3d(g.normal(1, 3, 3, 3, 3), volume.get()));
        of(g -> g.sd.cnn.maxPooling3d(g.normal(1, 3, 3, 3, 3), volume.get()));
    }
}
