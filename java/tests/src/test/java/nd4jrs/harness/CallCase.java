package nd4jrs.harness;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A case that runs any Java code over its inputs. */
public final class CallCase extends Case<CallCase> {
    private final UnaryOperator<INDArray[]> body;
    private final List<String> covered = new ArrayList<>();
    private boolean takesDifferences;

    CallCase(String name, UnaryOperator<INDArray[]> body) {
        super(name);
        this.body = body;
    }

    /** Names custom ops that the code tests, for the coverage check. */
    public CallCase covers(String... customOps) {
        covered.addAll(List.of(customOps));
        return this;
    }

    /** Names a backward op that the code itself compares with finite differences, for the coverage check. */
    public CallCase differentiates(String backwardOp) {
        takesDifferences = true;
        return covers(backwardOp);
    }

    @Override
    boolean checksGradient() {
        return takesDifferences;
    }

    /** Names a legacy op that the code tests, for the coverage check. */
    public CallCase covers(Family family, int number) {
        covered.add(family.key(number));
        return this;
    }

    @Override
    INDArray[] run(INDArray[] in, INDArray[] out) {
        return body.apply(in);
    }

    @Override
    boolean acceptsOutputs() {
        return false;
    }

    @Override
    List<String> covered() {
        return covered;
    }

    @Override
    String arguments() {
        return "";
    }

    @Override
    CallCase self() {
        return this;
    }
}
