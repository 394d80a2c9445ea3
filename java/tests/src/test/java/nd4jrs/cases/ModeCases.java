package nd4jrs.cases;

import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.filled;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.scalar;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.BOOL;
import static org.nd4j.linalg.api.buffer.DataType.INT32;

import nd4jrs.harness.Cases;
import nd4jrs.harness.Input;
import org.nd4j.linalg.api.ops.impl.indexaccum.FirstIndex;
import org.nd4j.linalg.api.ops.impl.transforms.comparison.CompareAndSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.conditions.And;
import org.nd4j.linalg.indexing.conditions.Condition;
import org.nd4j.linalg.indexing.conditions.Conditions;
import org.nd4j.linalg.indexing.conditions.Not;
import org.nd4j.linalg.indexing.conditions.Or;

/** A mode or code that we do not know throws, where the CPU backend takes it for one that it does. */
final class ModeCases extends Cases {
    private static final String NO_SWITCH = "must be 0 or 1, but is 2";
    private static final Input IMAGE = normal(1, 2, 4, 4);

    @Override
    protected void define() {
        op("maxpool2d").in(IMAGE).ints(2, 2, 1, 1, 0, 0, 1, 1, 3).fails("the padding mode must be");
        op("im2col").in(IMAGE).ints(2, 2, 1, 1, 0, 0, 1, 1, -1).fails("the padding mode must be");
        op("maxpool2d").in(IMAGE).ints(2, 2, 1, 1, 0, 0, 1, 1, 0, 0, 2).fails(NO_SWITCH);
        op("avgpool2d").in(IMAGE).ints(2, 2, 1, 1, 0, 0, 1, 1, 0, 2).fails(NO_SWITCH);
        op("conv2d").in(IMAGE, normal(2, 2, 2, 1)).ints(2, 2, 1, 1, 0, 0, 1, 1, 0, 2).fails(NO_SWITCH);
        op("upsampling2d").in(IMAGE).ints(2, 2, 2).fails(NO_SWITCH);
        op("space_to_depth").in(IMAGE).ints(2, 2).fails(NO_SWITCH);
        op("extract_image_patches").in(IMAGE).ints(1, 1, 1, 1, 1, 1, 2).fails(NO_SWITCH);
        op("mirror_pad").in(normal(3), indices(1, 1)).ints(2).fails(NO_SWITCH);
        op("cumsum").in(normal(3)).ints(2, 0).fails(NO_SWITCH);
        op("matmul").in(normal(2, 2), normal(2, 2)).ints(2).fails(NO_SWITCH);
        op("order").in(normal(2, 2)).ints(2).fails(NO_SWITCH);
        op("flatten").in(normal(2, 2)).ints('k').fails("the order must be");
        op("choose").in(normal(3)).floats(0).ints(16).fails("must be from 0 to 15, but is 16");

        conditions();

        // An empty result needs no valid thresholds.
        op("non_max_suppression_v3").in(filled(1, 2, 4), filled(1, 2), indices(0).shape(), scalar(-1), scalar(0))
                .expect(empty(0).as(INT32)).plain();
        op("clipbyvalue").in(empty(0, 2)).floats(1, 0).expect(empty(0, 2)).plain();
    }

    /** An op has no room for a compound condition. The CPU backend finds that it never holds. */
    private void conditions() {
        Input x = values(1, 2, 3, 4);
        Condition between = new And(Conditions.greaterThan(1), Conditions.lessThan(4));
        call("cond and", in -> in[0].cond(between)).in(x).expect(values(0, 1, 1, 0).as(BOOL)).needsJar();
        call("cond or, not", in -> in[0].cond(new Or(new Not(between), Conditions.equals(3)))).in(x.shape(2, 2))
                .expect(values(1, 0, 1, 1).shape(2, 2).as(BOOL)).needsJar();
        call("scan", in -> Nd4j.scalar(in[0].scan(between))).in(x).fails("compound condition");
        call("CompareAndSet", in -> Nd4j.exec(new CompareAndSet(in[0].dup(), 9, between))).in(x)
                .fails("compound condition");
        call("FirstIndex", in -> Nd4j.exec(new FirstIndex(in[0], between))).in(x).fails("compound condition");
        // The number of the condition must not be converted to the array's dtype.
        call("cond of booleans", in -> in[0].cond(Conditions.greaterThanOrEqual(1))).in(values(1, 0)).types(BOOL)
                .expect(values(1, 0)).needsJar();
    }
}
