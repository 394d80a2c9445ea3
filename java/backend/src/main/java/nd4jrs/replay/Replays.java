package nd4jrs.replay;

import java.util.function.UnaryOperator;
import org.nd4j.linalg.api.ndarray.INDArray;

/** A function from arrays to arrays, whose work on the GPU may be recorded and replayed. */
public final class Replays implements AutoCloseable {
    private final String name;
    private final UnaryOperator<INDArray[]> body;

    /** The name is for the log. */
    public Replays(String name, UnaryOperator<INDArray[]> body) {
        this.name = name;
        this.body = body;
    }

    /** Gives what the body gives for these inputs. */
    public INDArray[] call(INDArray... inputs) {
        return body.apply(inputs);
    }

    /** Why the body is not replayed, or null. */
    public String refusal() {
        return name + " is not recorded";
    }

    @Override
    public void close() {}
}
