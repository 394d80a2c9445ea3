package nd4jrs.exec;

import java.util.Arrays;
import java.util.List;
import org.bytedeco.javacpp.Pointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.jcublas.ops.executioner.CudaOpContext;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.nd4j.nativeblas.OpaqueContext;
import org.nd4j.shade.guava.primitives.Booleans;
import org.nd4j.shade.guava.primitives.Doubles;
import org.nd4j.shade.guava.primitives.Longs;

/**
 * A context that keeps its arrays and arguments in Java, for {@link PackedCall}. The stock one makes ten native calls
 * for each, and SameDiff sets them all anew for every op. As in the stock one, an empty list of arguments is ignored.
 */
final class PackedContext extends CudaOpContext {
    private boolean isInPlace;
    private long generator;

    @Override
    public void setInputArray(int index, INDArray array) {
        fastpath_in.put(index, array);
    }

    @Override
    public void setOutputArray(int index, INDArray array) {
        fastpath_out.put(index, array);
    }

    @Override
    public void setIArguments(long... arguments) {
        replace(fastpath_i, Longs.asList(arguments));
    }

    @Override
    public void setTArguments(double... arguments) {
        replace(fastpath_t, Doubles.asList(arguments));
    }

    @Override
    public void setBArguments(boolean... arguments) {
        replace(fastpath_b, Booleans.asList(arguments));
    }

    @Override
    public void setDArguments(DataType... arguments) {
        replace(fastpath_d, Arrays.asList(arguments));
    }

    @Override
    public void markInplace(boolean inPlace) {
        super.markInplace(inPlace);
        isInPlace = inPlace;
    }

    /** The native context, brought up to date. */
    @Override
    public Pointer contextPointer() {
        // These also store the array under the key that it has already, which an iteration allows.
        fastpath_in.forEach(super::setInputArray);
        fastpath_out.forEach(super::setOutputArray);
        super.setIArguments(Longs.toArray(fastpath_i));
        super.setTArguments(Doubles.toArray(fastpath_t));
        super.setBArguments(Booleans.toArray(fastpath_b));
        super.setDArguments(fastpath_d.toArray(new DataType[0]));
        return super.contextPointer();
    }

    boolean isInPlace() {
        return isInPlace;
    }

    /** Whether an index below the last was never set. */
    boolean hasGaps() {
        return getInputArrays().size() < fastpath_in.size() || getOutputArrays().size() < fastpath_out.size();
    }

    /** The handle of the native context's random generator. */
    long generator() {
        if (generator == 0) {
            generator = NativeOpsHolder.getInstance().getDeviceNativeOps()
                    .getGraphContextRandomGenerator((OpaqueContext) super.contextPointer()).address();
        }
        return generator;
    }

    private static <T> void replace(List<T> old, List<T> arguments) {
        if (!arguments.isEmpty()) {
            old.clear();
            old.addAll(arguments);
        }
    }
}
