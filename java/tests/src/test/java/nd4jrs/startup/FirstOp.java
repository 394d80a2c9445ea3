package nd4jrs.startup;

import java.io.IOException;
import nd4jrs.support.Jvm;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** A program that starts ND4J and multiplies two matrices, or says why it cannot, and in both cases carries on. */
public final class FirstOp {
    private static final int SIZE = 256;

    private FirstOp() {}

    public static void main(String[] args) {
        try {
            // Large enough to go to cuBLAS, if there is one.
            INDArray ones = Nd4j.ones(DataType.FLOAT, SIZE, SIZE);
            System.out.println(Nd4j.getBackend().getClass().getSimpleName() + " gave " + ones.mmul(ones).getInt(0));
        } catch (RuntimeException | LinkageError failure) {
            for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
                System.out.println("cause: " + cause.getMessage());
            }
        }
    }

    static Jvm.Result assertRuns(Jvm jvm) throws IOException {
        return assertRunsOn("RustCudaBackend", jvm);
    }

    static Jvm.Result assertRunsOn(String backend, Jvm jvm) throws IOException {
        return jvm.run(FirstOp.class).assertSuccess().assertPrinted(backend + " gave " + SIZE);
    }

    /** The JVM must live, and the exception must have a cause whose message starts so. */
    static Jvm.Result assertRefused(Jvm jvm, String message) throws IOException {
        return jvm.run(FirstOp.class).assertSuccess().assertPrinted("cause: " + message).assertNotPrinted(" gave ");
    }
}
