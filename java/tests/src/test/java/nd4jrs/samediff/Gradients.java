package nd4jrs.samediff;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.nd4j.autodiff.functions.DifferentialFunction;
import org.nd4j.autodiff.samediff.SDVariable;

/** A family of gradient checks, one a line. */
abstract class Gradients {
    private final List<GradientCheck> checks = new ArrayList<>();

    abstract void define();

    final List<GradientCheck> checks() {
        checks.clear();
        define();
        return checks;
    }

    /** A graph with one output. */
    final GradientCheck of(Function<Graph, SDVariable> output) {
        return ofAll(graph -> new SDVariable[] {output.apply(graph)});
    }

    /** An op that SameDiff has no method for. */
    final GradientCheck ofOp(Function<Graph, DifferentialFunction> op) {
        return ofAll(graph -> op.apply(graph).outputVariables());
    }

    /** A graph with several outputs. */
    final GradientCheck ofAll(Function<Graph, SDVariable[]> outputs) {
        StackWalker.StackFrame line = StackWalker.getInstance().walk(frames -> frames
                .filter(frame -> frame.getClassName().equals(getClass().getName()))
                .dropWhile(frame -> frame.getMethodName().equals("flat")).findFirst().orElseThrow());
        GradientCheck check = new GradientCheck(line.getFileName() + ":" + line.getLineNumber(), outputs);
        checks.add(check);
        return check;
    }
}
