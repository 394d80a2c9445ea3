package nd4jrs.cases;

import static nd4jrs.harness.Family.RANDOM;
import static nd4jrs.harness.Input.empty;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.normal;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import nd4jrs.harness.Cases;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;

/** Small calls that ask for endless work or host memory. */
final class LimitCases extends Cases {
    private static final long HUGE = (1 << 30) - 1;
    private static final long LONGEST = 1 << 24;

    @Override
    protected void define() {
        op("avgpool2d").in(normal(1, 1, 4, 4)).ints(HUGE, 2, 1, 1, 0, 0, 1, 1, 1, 1, 0).fails("far larger than");
        op("avgpool3dnew").in(normal(1, 1, 1, 1, 1)).ints(2048, 2048, 2048, 1, 1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 0)
                .fails("8589934592 elements");
        op("ctc_beam").in(normal(1, 3, 4), indices(3)).ints(3, HUGE, 1).fails("width " + HUGE);
        legacy(RANDOM, 8, "Binomial").out(normal(3)).extras(INF, 0.5).fails("inf trials");

        op("softmax").in(empty(HUGE, 0)).fails("has a size above " + LONGEST);
        op("resize_bilinear").in(empty(0, 2, 2, 1)).ints(HUGE, 2).fails("has a size above " + LONGEST);
        op("lu").in(empty(LONGEST, LONGEST, 0, 0)).fails("is empty, but has over");
        call("the offsets of empty rows", in -> Nd4j.create(Nd4j.getExecutioner()
                .tadShapeInfoAndOffsets(in[0], new int[] {1}).getTadOffsets())).in(empty(HUGE, 0)).fails("sub-arrays");

        call("the shape of a huge triangle", in -> Nd4j.createFromArray(Nd4j.getExecutioner()
                .calculateOutputShape(DynamicCustomOp.builder("tri").addIntegerArguments(HUGE).build()).get(0)
                .getShape())).plain().expect(indices(HUGE, HUGE).as(INT64));
    }
}
