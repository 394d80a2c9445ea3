package nd4jrs.cases;

import static nd4jrs.harness.Input.distinct;
import static nd4jrs.harness.Input.indices;
import static nd4jrs.harness.Input.integers;
import static nd4jrs.harness.Input.longs;
import static nd4jrs.harness.Input.normal;
import static nd4jrs.harness.Input.uniform;
import static nd4jrs.harness.Input.values;
import static org.nd4j.linalg.api.buffer.DataType.FLOAT;
import static org.nd4j.linalg.api.buffer.DataType.INT64;

import java.util.List;
import nd4jrs.harness.Cases;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.factory.Nd4j;

/** Ops that find positions. */
final class SearchCases extends Cases {
    @Override
    protected void define() {
        for (String name : List.of("argmax", "argmin")) {
            op(name).in(distinct(5, 7)).ints(1).types(SIGNED);
            op(name).in(distinct(5, 7)).ints(0);
            op(name).in(distinct(5, 7));
            op(name).in(distinct(3, 4, 5)).ints(0, 2);
            op(name).in(distinct(3, 4, 5)).ints(-1);
            op(name).in(distinct(3, 4, 5), indices(1));
            op(name).in(distinct(70_001)).types(FLOAT);
            op(name).in(distinct(1000, 10)).ints(1);
            op(name).in(integers(0, 1, 6, 9)).ints(1);
            op(name).in(normal(2, 3)).ints(-3).fails(name);
        }
        // NumPy's rule: a NaN wins wherever it is. The CPU backend's answer depends on the place.
        op("argmax").in(values(NAN, 9, 1, 1, 9, NAN).shape(2, 3)).ints(1).expect(longs(0, 2).as(INT64));

        call("Evaluation", in -> {
            Evaluation evaluation = new Evaluation(4);
            evaluation.eval(in[0], in[1]);
            return Nd4j.createFromArray(evaluation.accuracy(), evaluation.precision(), evaluation.f1());
        }).in(normal(40, 4), uniform(0, 1, 40, 4));
    }
}
