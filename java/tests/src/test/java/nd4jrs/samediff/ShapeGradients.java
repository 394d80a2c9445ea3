package nd4jrs.samediff;

import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.enums.DataFormat;
import org.nd4j.enums.Mode;
import org.nd4j.enums.PadMode;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.api.ops.impl.shape.Flatten2D;
import org.nd4j.linalg.api.ops.impl.shape.Repeat;
import org.nd4j.linalg.api.ops.impl.transforms.custom.BatchToSpaceND;
import org.nd4j.linalg.api.ops.impl.transforms.custom.SpaceToBatchND;

/** Ops that rearrange elements. */
final class ShapeGradients extends Gradients {
    @Override
    void define() {
        of(g -> g.sd.reshape(g.normal(3, 4), 2, 6));
        of(g -> g.sd.reshape(g.normal(3, 4), g.ints(2, -1)));
        of(g -> g.sd.reshape(g.sd.transpose(g.normal(3, 4)), 2, 6));
        of(g -> g.sd.flatten(g.normal(3, 4)));
        of(g -> g.sd.flatten(new SDVariable[] {g.normal(3, 4), g.normal(2)}, "c"));
        of(g -> g.sd.flatten(new SDVariable[] {g.normal(3, 4)}, "f"));
        ofAll(g -> g.sd.setShape(g.normal(3, 4), g.ints(2, 6)));
        ofOp(g -> new Flatten2D(g.sd, g.normal(2, 3, 4), 1));
        of(g -> g.sd.expandDims(g.normal(3, 4), 1));
        of(g -> g.sd.expandDims(g.normal(3, 4), -1));
        of(g -> g.sd.squeeze(g.normal(3, 1, 4), 1));
        of(g -> g.sd.squeeze(g.normal(3, 4, 1), -1));
        of(g -> g.sd.transpose(g.normal(2, 3, 4)));
        of(g -> g.sd.permute(g.normal(3, 3, 3), 1, 2, 0));
        of(g -> g.sd.permute(g.normal(3, 3, 3), g.ints(1, 2, 0)));
        of(g -> g.sd.reverse(g.normal(2, 3, 4), 0, 2));
        of(g -> g.sd.reverseSequence(g.normal(2, 4), g.ints(3, 2), 1, 0));
        of(g -> g.sd.reverseSequence(g.normal(3, 3), g.ints(3, 2, 1), 0, 1));

        for (int axis : new int[] {0, 1, -1}) {
            of(g -> g.sd.concat(axis, g.normal(2, 2), g.normal(2, 2), g.normal(2, 2)));
            of(g -> g.sd.stack(axis, g.normal(2, 2), g.normal(2, 2)));
            ofAll(g -> g.sd.unstack(g.normal(2, 2, 2), axis, 2));
            ofAll(g -> g.sd.split(g.normal(4, 4), 2, axis));
            ofOp(g -> withArguments(new Repeat(g.sd, new SDVariable[] {g.normal(2, 2)}, axis), 2, 3, axis));
        }
        of(g -> g.sd.split(g.normal(4, 6), 3, 1)[1]);
        of(g -> g.sd.unstack(g.normal(3, 2), 0, 3)[1]);
        of(g -> g.sd.tile(g.normal(2, 3), 2, 3));
        of(g -> g.sd.tile(g.normal(2, 3), g.ints(3, 2)));
        ofAll(g -> g.sd.math.meshgrid(new SDVariable[] {g.normal(3), g.normal(3), g.normal(2)}, false));
        ofAll(g -> g.sd.math.meshgrid(new SDVariable[] {g.normal(3), g.normal(3), g.normal(2)}, true));
        for (PadMode mode : PadMode.values()) {
            of(g -> g.sd.nn.pad(g.normal(3, 4), g.rows(new int[] {1, 2}, new int[] {2, 0}), mode, 0.5));
        }
        of(g -> g.sd.image.pad(g.normal(3, 4), g.rows(new int[] {1, 2}, new int[] {2, 0}), Mode.REFLECT, 0));
        of(g -> g.sd.linspace(g.normal(), g.normal(), g.sd.constant(5), DataType.DOUBLE));
        of(g -> g.sd.range(g.uniform(0.1, 0.2), g.uniform(3.5, 3.6), g.uniform(1, 1.05), DataType.DOUBLE))
                .refused("no gradient for required");

        for (DataFormat format : DataFormat.values()) {
            of(g -> g.sd.cnn.depthToSpace(g.normal(1, 8, 2, 8), 2, format));
            of(g -> g.sd.cnn.spaceToDepth(g.normal(1, 2, 4, 2), 2, format));
        }
        int[] blocks = {2, 2};
        int[][] margins = {{1, 0}, {0, 1}};
        of(g -> g.sd.cnn.spaceToBatch(g.normal(1, 3, 3, 2), blocks, margins[0], margins[1]));
        of(g -> g.sd.cnn.batchToSpace(g.normal(4, 2, 2, 2), blocks, margins[0], margins[1]));
        ofOp(g -> new SpaceToBatchND(g.sd, new SDVariable[] {g.normal(1, 3, 3, 2), g.ints(blocks), g.rows(margins)},
                blocks, margins, false));
        ofOp(g -> new BatchToSpaceND(g.sd, new SDVariable[] {g.normal(4, 2, 2, 2), g.ints(blocks), g.rows(margins)},
                blocks, margins, false));
    }

    /** Graph import gives an op the arguments that its constructor leaves out. */
    private static DynamicCustomOp withArguments(DynamicCustomOp op, long... arguments) {
        op.addIArgument(arguments);
        return op;
    }
}
