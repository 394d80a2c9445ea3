package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;
import static org.nd4j.linalg.api.buffer.DataType.INT8;

import java.util.stream.IntStream;
import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Ops that join, cut, repeat, pad and reorder arrays. */
final class RearrangingCases extends Cases {
    @Override
    protected void define() {
        op("concat_bp").in(normal(2, 3), normal(2, 1), normal(2, 4)).ints(-1).gradientOf("concat");
        op("concat_bp").in(normal(2, 3), normal(1, 3), normal(3, 3), indices(0).shape()).flags(true).plain();
        op("stack").in(normal(2, 3), normal(2, 3), normal(2, 3)).ints(1);
        op("stack").in(integers(0, 9, 2), integers(0, 9, 2)).ints(-1).types(ALL).plain();
        op("stack").in(scalar(1), scalar(2)).plain();
        op("stack").in(empty(), empty()).plain();
        op("stack").in(empty(0, 2), empty(0, 2)).ints(2).plain();
        op("stack").in(normal(2), normal(3)).fails("their shapes must be equal");
        call("vstack of many rows", in -> Nd4j.vstack(IntStream.range(0, 100).mapToObj(row -> in[0].getRow(row, true))
                .toArray(INDArray[]::new))).in(normal(100, 3)).types(FLOAT).plain();
        op("parallel_stack").in(normal(2, 3), normal(2, 3));

        op("unstack").in(normal(2, 3, 4)).ints(-2);
        op("unstack").in(normal(3)).ints(0).plain();
        op("unstack").in(normal(3)).ints(1).fails("axis 1 is out of range");
        op("split").in(normal(2, 6)).ints(3, 1);
        op("split").in(indices(-1).shape(), normal(2, 6)).ints(2).plain();
        op("split").in(normal(4, 3), indices(0).shape()).ints(2).plain();
        op("split").in(empty(0, 4)).ints(2, 1).plain();
        op("split").in(normal(5)).ints(2).fails("into 2 equal parts");
        op("split_v").in(normal(2, 6), indices(1, 3, 2)).ints(1);
        op("split_v").in(values(1, 2, 3), indices(-1, 1), indices(0).shape()).expect(values(1, 2), values(3));
        op("split_v").in(normal(4), indices(3, 2)).fails("positions 3 to 4 are outside");
        op("tear").in(normal(2, 3, 2)).ints(0, 2).types(FLOAT);
        op("slice").in(normal(4, 5, 3)).ints(1, 0, 2, 2, -1, 1);
        op("slice").in(normal(4, 5), indices(1, 2), indices(2, 3)).plain();
        op("slice").in(normal(4, 5)).ints(4, 0, 0, 2).plain();
        op("slice").in(normal(4)).ints(2, 3).fails("from [2] with sizes [3]");
        op("slice_bp").in(normal(4, 5), normal(2, 3)).ints(1, 2, 2, -1).gradientOf("slice");
        op("slice_bp").in(normal(4), indices(1), indices(2), normal(2)).gradientOf("slice");

        op("tile").in(normal(2, 3, 2)).ints(2, 1, 3);
        op("tile").in(integers(0, 9, 3), indices(2)).types(INT8, INT64).plain();
        op("tile").in(normal(2, 3)).ints(2, 0).fails("a positive count for each axis");
        op("tile_bp").in(normal(2, 3), normal(4, 9)).ints(2, 3).gradientOf("tile");
        op("tile_bp").in(normal(2, 3), indices(1, 1), normal(2, 3)).gradientOf("tile");
        op("repeat").in(normal(2, 3)).ints(2, -1);
        op("repeat").in(normal(3, 2)).ints(2, 1, 3, 0);
        op("repeat").in(values(1, 2, 3, 4)).ints(0, 2, 1, 0, 0).expect(values(2, 2, 3));
        op("repeat").in(normal(3, 2)).ints(2, 1, 0).fails("by the counts [2, 1]");

        Input margins = indices(1, 2, 0, 3).shape(2, 2);
        for (int mode = 0; mode < 3; mode++) {
            op("pad").in(normal(3, 4), margins).ints(mode).floats(7);
        }
        op("pad").in(integers(0, 9, 3, 4), margins, scalar(5)).ints(0).types(INT32, FLOAT16).plain();
        op("pad").in(normal(3, 3), margins).ints(1).fails("can be mirrored by 2");
        op("pad").in(normal(3), indices(-1, 0).shape(1, 2)).ints(0).fails("cannot be negative");
        op("mirror_pad").in(normal(3, 4), margins).ints(0);
        op("mirror_pad").in(normal(3), indices(3, 1)).ints(1);

        op("reverse").in(normal(2, 3, 4)).ints(0, -1).inPlace();
        op("reverse").in(normal(2, 3), indices(1)).plain();
        op("reverse").in(normal(2, 3)).plain();
        call("Nd4j.reverse", in -> Nd4j.reverse(in[0].dup('c'))).in(normal(5)).plain();
        call("Transforms.reverse", in -> Transforms.reverse(in[0], true)).in(normal(2, 3)).plain();
        op("reverse_bp").in(normal(2, 3), normal(2, 3)).ints(1).gradientOf("reverse");
        op("reverse_sequence").in(normal(3, 4, 2), indices(4, 0, 3)).ints(1, 0);
        op("reverse_sequence").in(normal(4, 2, 3), indices(2, 4, 1)).ints(0, 2).plain();
        op("reverse_sequence").in(normal(2, 3), indices(4, 0)).ints(1, 0).fails("cannot be 4 long");
        op("roll").in(normal(2, 4)).ints(2).inPlace();
        op("roll").in(normal(4, 4)).ints(1, 0, 1);
        // The CPU backend reduces a shift by the wrong axis's size.
        op("roll").in(values(1, 2, 3, 4, 5, 6).shape(2, 3), indices(-1, 3), indices(1, 0))
                .expect(values(5, 6, 4, 2, 3, 1).shape(2, 3));
        op("roll").in(normal(2, 3), indices(1, 1), indices(0)).fails("a shift for each");
        op("invert_permutation").in(values(3, 0, 4, 1, 2)).types(INT32, INT64);
        op("invert_permutation").in(indices(1, 2)).fails("index 2 is out of range");
        op("invert_permutation").in(indices(1, 1)).fails("each number from 0 to 1 once");

        op("space_to_depth").in(normal(2, 4, 6, 3)).ints(2, 1).types(FLOAT);
        op("space_to_depth").in(normal(2, 3, 4, 6)).ints(2, 0).types(FLOAT);
        op("space_to_depth").in(normal(1, 3, 4, 1)).ints(2, 1).fails("blocks of side 2 do not tile");
        op("depth_to_space").in(normal(2, 2, 3, 8)).ints(2, 1).types(FLOAT);
        op("depth_to_space").in(normal(2, 8, 2, 3)).ints(2, 0).types(FLOAT);
        op("depth_to_space").in(normal(1, 2, 2, 6)).ints(2, 1).fails("do not fill blocks of side 2");
        op("space_to_batch").in(normal(2, 3, 3, 2), margins).ints(2).types(FLOAT);
        op("space_to_batch").in(normal(1, 4, 2, 2), filled(0, 2, 2).as(INT32)).ints(2).plain();
        op("space_to_batch_nd").in(normal(2, 3, 3, 2), indices(3, 2), margins).types(FLOAT);
        op("space_to_batch_nd").in(normal(2, 3, 3), indices(4, 2), margins).fails("padded to 6");
        op("batch_to_space").in(normal(8, 3, 2, 2), margins).ints(2).types(FLOAT);
        op("batch_to_space_nd").in(normal(6, 2, 3), indices(3), indices(0, 0).shape(1, 2)).types(FLOAT);
        op("batch_to_space").in(normal(4, 1, 1, 2), margins).ints(2).fails("cannot crop 1 and 2");
    }
}
