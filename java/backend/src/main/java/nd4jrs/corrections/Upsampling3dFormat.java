package nd4jrs.corrections;

import org.nd4j.linalg.api.ops.OpContext;
import org.nd4j.linalg.api.ops.impl.layers.convolution.Upsampling3d;

/**
 * {@code Upsampling3d} repeats its first factor where the data format belongs, which reads as NCDHW. The format comes
 * fifth: in a graph it is 1 for NCDHW, and outside one it is 0.
 */
final class Upsampling3dFormat {
    private Upsampling3dFormat() {}

    static void restore(Upsampling3d op, OpContext context) {
        long[] sent = op.iArgs();
        if (sent.length != 5) {
            return;
        }
        boolean isChannelsFirst = sent[4] == (op.getSameDiff() == null ? 0 : 1);
        if (context != null) {
            context.setIArguments(sent[0], sent[1], sent[2], isChannelsFirst ? 1 : 0);
        } else if (!isChannelsFirst) {
            throw new UnsupportedOperationException("ND4J's Upsampling3d cannot send the format NDHWC outside "
                    + "SameDiff: permute to NCDHW, or build the op upsampling3d with the arguments (d, h, w, 0)");
        }
    }
}
