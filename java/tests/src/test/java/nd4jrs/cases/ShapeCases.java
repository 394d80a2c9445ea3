package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT16;
import static org.nd4j.linalg.api.buffer.DataType.INT32;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Ops that report a shape or change it. */
final class ShapeCases extends Cases {
    private static final int C_ORDER = -'c';
    private static final int F_ORDER = -'f';

    @Override
    protected void define() {
        for (String name : List.of("rank", "size", "shape_of")) {
            op(name).in(normal(2, 3, 4)).types(FLOAT);
            op(name).in(empty(2, 0)).types(FLOAT).plain();
            op(name).in(scalar(1)).types(FLOAT).plain();
            op(name).in(empty()).types(FLOAT).plain();
        }
        op("shape_of").in(normal(2, 3)).ints(INT32.toInt()).types(FLOAT);
        op("shapes_of").in(normal(2, 3), normal(4)).types(FLOAT);
        op("size_at").in(normal(2, 3, 4)).ints(-2).types(FLOAT);
        op("size_at").in(normal(2, 3)).ints(2).fails("axis 2");
        op("evaluate_reduction_shape").in(longs(2, 3, 4), indices(0, 2)).types(INT64);
        op("evaluate_reduction_shape").in(longs(2, 3, 4), indices(-1)).flags(true).types(INT32);
        op("evaluate_reduction_shape").in(longs(2, 3), indices(0)).flags(false, true).types(INT64).plain();
        op("evaluate_reduction_shape").in(longs(2, 3), indices(1)).flags(false, true).types(INT64).plain();

        op("reshape").in(integers(0, 9, 2, 3, 4)).ints(C_ORDER, 4, -1).types(FLOAT, FLOAT16, INT64, BOOL);
        op("reshape").in(normal(2, 3, 4), indices(-1, 2, 2)).ints(C_ORDER).types(FLOAT);
        op("reshape").in(normal(2, 3)).ints(-1).plain();
        op("reshape").in(normal(2, 3)).ints(F_ORDER, 3, 2).plain();
        call("reshape in f order", in -> Nd4j.exec(DynamicCustomOp.builder("reshape").addInputs(in[0].dup('f'))
                .addIntegerArguments(F_ORDER, 6, 2).build())[0]).in(normal(3, 4)).plain();
        op("reshape").in(normal(1, 1)).ints(C_ORDER).plain();
        op("reshape").in(empty(2, 0), indices(2, 0, -1)).plain();
        op("reshape").in(empty(0, 1, 2), indices(10, -1)).plain();
        op("reshape").in(normal(2, 3)).ints(4, -1).fails("to [4, -1]");
        op("reshape").in(normal(2, 3)).ints(-1, -1).fails("only one size can be -1");
        op("reshapeas").in(normal(2, 6), normal(3, 4)).types(FLOAT);
        // The CPU backend fails to work out the shape.
        op("set_shape").in(values(1, 2, 3, 4), indices(2, 2)).expect(values(1, 2, 3, 4).shape(2, 2));
        for (int axis : new int[] {0, 2, -2, 3}) {
            op("flatten_2d").in(normal(2, 3, 4)).ints(axis).types(FLOAT);
        }
        op("flatten").in(normal(2, 3), scalar(7), normal(2, 2, 2)).ints('c').types(FLOAT);
        op("flatten").in(normal(2, 3), normal(2, 3, 2)).ints('f').types(FLOAT);
        op("flatten").in(normal(2), indices(1)).ints('c').fails("INT32[1]");

        op("expand_dims").in(normal(2, 3)).ints(1).types(FLOAT);
        op("expand_dims").in(normal(2, 3), indices(-1).shape()).plain();
        op("expand_dims").in(scalar(2)).ints(0).plain();
        // The CPU backend adds no axis to a matrix of one element.
        op("expand_dims").in(values(2).shape(1, 1)).ints(0).expect(values(2).shape(1, 1, 1)).plain();
        op("expand_dims").in(normal(2, 3)).ints(3).fails("axis 3");
        op("squeeze").in(normal(1, 2, 1, 3)).types(FLOAT);
        op("squeeze").in(normal(1, 2, 1, 3)).ints(-2, 1).plain();
        op("squeeze").in(normal(1, 2, 1), indices(0)).plain();
        op("squeeze").in(normal(1)).plain();
        // The CPU backend drops axes of size 0 too.
        op("squeeze").in(empty(1, 0, 3)).expect(empty(0, 3)).plain();

        for (String name : List.of("permute", "transpose")) {
            op(name).in(normal(2, 3, 4)).types(FLOAT);
            op(name).in(normal(2, 3, 4)).ints(1, 2, 0).types(FLOAT);
            op(name).in(normal(2, 3, 4), indices(2, 0, 1)).plain();
            op(name).in(empty(0, 3)).ints(1, 0).plain();
            op(name).in(normal(2, 3)).ints(0, 0).fails("[0, 0] is not a permutation");
        }
        // The CPU backend refuses floats.
        op("order").in(values(1, 2, 3, 4).shape(2, 2)).ints(1).expect(values(1, 2, 3, 4).shape(2, 2));

        op("broadcast_to").in(normal(3, 1), indices(2, 3, 4)).types(FLOAT);
        op("broadcast_to").in(scalar(2), indices(3)).plain();
        op("broadcast_to").in(normal(3), indices(2, 4)).fails("to shape [2, 4]");
        op("tile_to_shape").in(normal(1, 3)).ints(2, 4, 3).types(FLOAT);
        op("tile_to_shape_bp").in(normal(1, 3), normal(2, 4, 3)).ints(2, 4, 3).gradientOf("tile_to_shape");
        op("meshgrid").in(normal(2), normal(3), normal(4)).types(FLOAT);
        op("meshgrid").in(normal(2), normal(3)).ints(0).plain();
        op("meshgrid").in(normal(3)).plain();
    }
}
